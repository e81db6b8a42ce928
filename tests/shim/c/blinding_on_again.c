/* Usage: blinding_on_again KEY.pem. Prints how many blocks ten more RSA_blinding_on calls keep. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <stdlib.h>

static long live;

static void *allocate(size_t size, const char *file, int line)
{
    (void)file, (void)line;
    live++;
    return malloc(size);
}

static void *resize(void *block, size_t size, const char *file, int line)
{
    return block ? realloc(block, size) : allocate(size, file, line);
}

static void release(void *block, const char *file, int line)
{
    (void)file, (void)line;
    live -= block != NULL;
    free(block);
}

int main(int argc, char **argv)
{
    if (argc != 2 || !CRYPTO_set_mem_functions(allocate, resize, release))
        return 3;
    RSA *rsa = PEM_read_bio_RSAPrivateKey(BIO_new_file(argv[1], "r"), NULL, NULL, NULL);
    if (!rsa || !RSA_blinding_on(rsa, NULL))
        return 3;
    long before = live;
    for (int i = 0; i < 10; i++)
        if (!RSA_blinding_on(rsa, NULL))
            return 3;
    printf("%ld\n", live - before);
    return 0;
}
