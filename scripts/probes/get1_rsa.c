/* Why switching blinding through EVP_PKEY_get1_RSA measures nothing.
 *
 * For a provider's key, EVP_PKEY_get1_RSA returns a copy. RSA_blinding_off changes that copy, and
 * EVP goes on signing with the original. The shim only counts here:
 *
 *     make all probes
 *     SHIM_REPORT=stderr LD_PRELOAD=./libshim.so build/probes/get1_rsa evp     all are blinded
 *     SHIM_REPORT=stderr LD_PRELOAD=./libshim.so build/probes/get1_rsa copy    none is
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <stdbool.h>

#include "lib/signer.h"

enum { SIGNATURES = 100 };

int main(int argc, char **argv)
{
    bool through_evp = argc == 2 && strcmp(argv[1], "evp") == 0;
    if (!through_evp && (argc != 2 || strcmp(argv[1], "copy") != 0)) {
        fputs("usage: get1_rsa evp|copy\n", stderr);
        return 2;
    }
    EVP_PKEY *key = EVP_RSA_gen(2048);
    RSA *copy = key ? EVP_PKEY_get1_RSA(key) : NULL;
    if (!copy)
        worker_fail("cannot make a key");

    RSA_blinding_off(copy);
    printf("The RSA from EVP_PKEY_get1_RSA says that blinding is %s.\n",
           RSA_test_flags(copy, RSA_FLAG_NO_BLINDING) ? "off" : "on");

    struct signer signer;
    signer_open(&signer, key);
    for (int i = 0; i < SIGNATURES; i++) {
        if (through_evp)
            signer_sign(&signer);
        else
            signer.length = (size_t)RSA_private_encrypt(sizeof signed_digest, signed_digest,
                                                        signer.signature, copy, RSA_PKCS1_PADDING);
    }
    signer_close(&signer);
    printf("Made %d signatures with %s.\n", SIGNATURES,
           through_evp ? "the EVP_PKEY, as `openssl speed` does" : "that RSA itself");
    RSA_free(copy);
    EVP_PKEY_free(key);
    return 0;
}
