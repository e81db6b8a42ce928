/* Times operations that are mostly modular exponentiation, on reused keys, and checks the results.
 *
 * Usage: modexp SEED DIRECTORY [ipp | ipp-masked | boringssl | crypto-mb]. Case: "OPERATION BITS",
 * where OPERATION is RSA's sign, decrypt, verify or encrypt, or ffdh, dsa-sign, dsa-verify or
 * prime. The reply has no value where the probe does not time that library at it.
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "lib/modexp/field.h"
#include "lib/modexp/rsa.h"

enum { MAX_CYCLED_BITS = 4096 };

static const char *directory;

static struct {
    void (*once)(void);
    int at_once;
    /* A turn makes a multiple of this many calls. If it is 1, they are too long to warm up. */
    long granule;
} job;

/* Any 32 operations in a row hold one refresh of the blinding, so the warm-up can be shorter. It
 * also finds how many fill a turn, so that the turn reads the clock just twice. */
static void turn(double warm_up_ns, double turn_ns)
{
    double start = worker_now_ns(), spent = 0;
    long done = 0;
    while (spent < warm_up_ns) {
        if (job.granule > 1) {
            job.once();
            done++;
        }
        spent = worker_now_ns() - start;
    }
    long count = done ? (long)(turn_ns / spent * (double)done) : 0;
    count += job.granule - count % job.granule;
    start = worker_now_ns();
    for (long i = 0; i < count; i++)
        job.once();
    printf(" %.1f", (worker_now_ns() - start) / (double)(count * job.at_once));
}

static bool prepare_rsa(enum rsa_operation operation, long bits, struct workload *work)
{
    if (library == CRYPTO_MB && (!mb_has_size(bits) || (operation != SIGN && operation != VERIFY)))
        return false;
    rsa_select(directory, operation, bits);
    if (library == CRYPTO_MB) {
        job.once = rsa_eight_at_once;
        job.at_once = MB_LANES;
        job.granule = BLINDING_CYCLE / MB_LANES;
        return true;
    }
    job.once = rsa_once;
    if (operation == VERIFY)
        work->check = rsa_check_refusal;
    else if (operation == ENCRYPT)
        work->check = rsa_check_ciphertext;
    else if (bits > MAX_CYCLED_BITS)
        job.granule = 1;
    return true;
}

static bool prepare_field(const char *name, long bits, struct workload *work)
{
    if (library == CRYPTO_MB || (library != OPENSSL && worker_after(name, "prime ")))
        return false;
    if (worker_after(name, "ffdh ")) {
        dh_select(bits);
        job.once = dh_once;
        return true;
    }
    dsa_select(directory, bits);
    work->check = dsa_check;
    if (worker_after(name, "dsa-sign ")) {
        job.once = dsa_sign_once;
    } else if (worker_after(name, "dsa-verify ")) {
        job.once = dsa_verify_once;
    } else if (worker_after(name, "prime ")) {
        job.once = prime_once;
        job.granule = 1;
        work->check = prime_check;
    } else {
        worker_fail("unknown case");
    }
    return true;
}

static const char *prepare(const char *name, struct workload *work)
{
    static const char *const rsa_names[RSA_OPERATIONS] = {
        [SIGN] = "sign ", [DECRYPT] = "decrypt ", [VERIFY] = "verify ", [ENCRYPT] = "encrypt "};
    long bits = strtol(name + strcspn(name, " "), NULL, 10);
    if (bits < 512 || bits > 8 * KEY_MAX_BYTES || bits % 64)
        worker_fail("size out of range");
    enum rsa_operation operation = SIGN;
    while (operation < RSA_OPERATIONS && !worker_after(name, rsa_names[operation]))
        operation++;
    job.at_once = 1;
    job.granule = BLINDING_CYCLE;
    bool offered = operation < RSA_OPERATIONS ? prepare_rsa(operation, bits, work)
                                              : prepare_field(name, bits, work);
    work->own_turn = offered ? turn : worker_no_value;
    return NULL;
}

int main(int argc, char **argv)
{
    const char *peer = argc == 4 ? argv[3] : "";
    if (strcmp(peer, "boringssl") == 0) {
        peer_load(argv[2], "boringssl");
        library = BORINGSSL;
    } else if (strcmp(peer, "ipp") == 0 || strcmp(peer, "ipp-masked") == 0) {
        ipp_load(argv[2], strcmp(peer, "ipp-masked") == 0);
        library = IPP;
    } else if (strcmp(peer, "crypto-mb") == 0) {
        mb_load(argv[2]);
        library = CRYPTO_MB;
    } else if (argc != 3) {
        worker_fail("usage: modexp SEED DIRECTORY [ipp | ipp-masked | boringssl | crypto-mb]");
    }
    directory = argv[2];
    uint64_t state = strtoull(argv[1], NULL, 10);
    for (int i = 0; i < MESSAGE_BYTES; i++)
        message[i] = (unsigned char)worker_random(&state);
    MUST(SHA256(message, sizeof message, digest));
    return worker_serve(prepare);
}
