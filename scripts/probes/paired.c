/* Times one key with and without blinding, in one process, use by use.
 *
 * Usage: paired SEED KEY_DIRECTORY. Cases: "KEY sign" and "KEY decrypt". The reply holds one or
 * more passes. A pass is the ns of 32 uses for each side: blinded, unblinded, unblinded again.
 * The sides alternate at every use, because a shared host changes speed within milliseconds.
 *
 * The key is a legacy RSA object, the only kind whose flag a program can switch. Below the padding
 * it runs the same code as a provider's key.
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <stdbool.h>

#include "lib/signer.h"

enum { BLINDED, UNBLINDED, UNBLINDED_AGAIN, SIDES };
enum { MAX_PASSES = 16 };

static const char *directory;
static uint64_t random_state;
static RSA *rsa;
static bool decrypting;
static unsigned char ciphertext[KEY_MAX_BYTES], output[KEY_MAX_BYTES];

static void use_key(void)
{
    unsigned length;
    if (decrypting
            ? RSA_private_decrypt(RSA_size(rsa), ciphertext, output, rsa, RSA_PKCS1_PADDING) !=
                  sizeof signed_digest
            : !RSA_sign(NID_sha256, signed_digest, sizeof signed_digest, output, &length, rsa))
        worker_fail("the private-key operation failed");
}

static void check_output(void)
{
    if (decrypting ? memcmp(output, signed_digest, sizeof signed_digest) != 0
                   : !RSA_verify(NID_sha256, signed_digest, sizeof signed_digest, output,
                                 (unsigned)RSA_size(rsa), rsa))
        worker_fail("libcrypto gave a wrong result");
}

/* Only the flag changes: RSA_blinding_off would free the blinding state and its count of uses. */
static double time_use(int side)
{
    (side == BLINDED ? RSA_clear_flags : RSA_set_flags)(rsa, RSA_FLAG_NO_BLINDING);
    double start = worker_now_ns();
    use_key();
    return worker_now_ns() - start;
}

static void shuffle_sides(int order[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        uint32_t place = worker_random(&random_state) % (uint32_t)(side + 1);
        order[side] = order[place];
        order[place] = side;
    }
}

static void take_pass(void)
{
    double times[SIDES][BLINDING_CYCLE] = {{0}};
    for (int use = 0; use < BLINDING_CYCLE; use++) {
        int order[SIDES] = {0};
        shuffle_sides(order);
        for (int i = 0; i < SIDES; i++) {
            times[order[i]][use] = time_use(order[i]);
            if (use == BLINDING_CYCLE - 1)
                check_output();
        }
    }
    for (int side = 0; side < SIDES; side++)
        for (int use = 0; use < BLINDING_CYCLE; use++)
            printf(" %.0f", times[side][use]);
}

/* Half a cycle of warm-up puts each refresh in the middle of a pass. */
static void take_turn(double warm_up_ns, double turn_ns)
{
    (void)warm_up_ns;
    for (int use = 0; use < BLINDING_CYCLE / 2; use++)
        use_key();
    double start = worker_now_ns();
    int passes = 0;
    do
        take_pass();
    while (++passes < MAX_PASSES && worker_now_ns() - start < turn_ns);
    RSA_free(rsa);
}

static const char *prepare(const char *name, struct workload *work)
{
    const char *operation = name + strcspn(name, " ");
    decrypting = strcmp(operation, " decrypt") == 0;
    if (!decrypting && strcmp(operation, " sign") != 0)
        worker_fail("unknown case");
    EVP_PKEY *key = key_of_case(directory, name);
    rsa = EVP_PKEY_get1_RSA(key);
    EVP_PKEY_free(key);
    if (!rsa || RSA_public_encrypt(sizeof signed_digest, signed_digest, ciphertext, rsa,
                                   RSA_PKCS1_PADDING) <= 0)
        worker_fail("the key is no RSA key");
    work->own_turn = take_turn;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        worker_fail("usage: paired SEED KEY_DIRECTORY");
    random_state = strtoull(argv[1], NULL, 10);
    directory = argv[2];
    return worker_serve(prepare);
}
