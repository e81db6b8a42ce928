/* Times arithmetic, RSA and DSA in variable and in constant time, and checks the results.
 *
 * Usage: constant_time SEED DIRECTORY BITS [gmp | shim]. Case: "variable|constant OPERATION".
 * The reply has no value where that side has no such function. "shim" is libcrypto, in only the
 * cases that the shim has a kernel for.
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "lib/constant_time/dsa.h"
#include "lib/constant_time/gmp.h"
#include "lib/constant_time/root.h"
#include "lib/constant_time/rsa.h"

static const char *const operation_names[] = {
    [ADD] = "add",
    [MOD_ADD] = "modular add",
    [MULTIPLY] = "multiply",
    [REDUCE] = "reduce",
    [MOD_MULTIPLY] = "modular multiply",
    [INVERSE] = "inverse",
    [POWER] = "exponentiation",
    [POWER_PAIR] = "two exponentiations",
};

static const char *directory;
static bool use_gmp, have_gmp, shim_only, constant;
static enum operation operation;
static BN_CTX *context;
static uint64_t seed;
static long done; /* sets, in this turn */

static int openssl_variable(struct set *s)
{
    switch (operation) {
    case ADD:
        return BN_add(s->result, s->a, s->b);
    case MOD_ADD:
        return BN_uadd(s->result, s->a, s->b) &&
               (BN_ucmp(s->result, modulus) < 0 || BN_usub(s->result, s->result, modulus));
    case MULTIPLY:
        return BN_mul(s->result, s->a, s->b, context);
    case REDUCE:
        return BN_mod(s->result, s->product, modulus, context);
    case MOD_MULTIPLY:
        return BN_mod_mul(s->result, s->a, s->b, modulus, context);
    case INVERSE:
        return BN_mod_inverse(s->result, s->a, modulus, context) != NULL;
    case POWER_PAIR:
        MUST(BN_mod_exp_mont(s[1].result, s[1].a, s[1].b, modulus, context, montgomery));
        /* fall through */
    case POWER:
        return BN_mod_exp_mont(s->result, s->a, s->b, modulus, context, montgomery);
    }
    return 0;
}

/* The nearest that libcrypto exports. The study's notes say what each still reveals. */
static int openssl_constant(struct set *s)
{
    switch (operation) {
    case ADD:
        return BN_uadd(s->result, s->a, s->b);
    case MOD_ADD:
        return BN_mod_add_quick(s->result, s->a, s->b, modulus);
    case REDUCE:
        return BN_from_montgomery(s->result, s->product, montgomery, context) &&
               BN_to_montgomery(s->result, s->result, montgomery, context);
    case MOD_MULTIPLY:
        return BN_mod_mul_montgomery(s->result, s->a, s->b_montgomery, montgomery, context);
    case INVERSE:
        return BN_mod_inverse(s->result, s->a, flagged_modulus, context) != NULL;
    case POWER:
        return BN_mod_exp_mont_consttime(s->result, s->a, s->b, modulus, context, montgomery);
    case POWER_PAIR:
        return BN_mod_exp_mont_consttime_x2(s->result, s->a, s->b, modulus, montgomery, s[1].result,
                                            s[1].a, s[1].b, modulus, montgomery, context);
    case MULTIPLY:
        break;
    }
    return 0;
}

static void run(long count)
{
    const int stride = operation == POWER_PAIR ? 2 : 1;
    for (long i = 0; i < count; i++, done += stride) {
        int index = (int)(done % SETS);
        if (use_gmp && constant)
            gmp_constant(operation, index);
        else if (use_gmp)
            gmp_variable(operation, index);
        else
            MUST(constant ? openssl_constant(&sets[index]) : openssl_variable(&sets[index]));
    }
}

static void check(void)
{
    for (int i = 0; i < SETS && i < done; i++) {
        if (use_gmp)
            gmp_collect(operation, constant, i);
        if (!set_is_right(&sets[i], operation))
            worker_fail(use_gmp ? "wrong result from GMP" : "wrong result from libcrypto");
        BN_zero(sets[i].result);
    }
    done = 0;
}

static void prepare_arithmetic(enum operation wanted, struct workload *work)
{
    if (shim_only ? wanted != ADD && wanted < INVERSE : !use_gmp && constant && wanted == MULTIPLY)
        return;
    operation = wanted;
    work->run = run;
    work->check = check;
}

/* Leaves `work` as it is where this side has no such function. */
static const char *prepare_operation(const char *name, struct workload *work)
{
    static const char *const rsa_names[RSA_KINDS] = {[UNBLINDED] = "unblinded RSA",
                                                     [BLINDED] = "blinded RSA",
                                                     [THREE_PRIMES] = "three-prime RSA"};
    for (enum operation found = ADD; found <= POWER_PAIR; found++)
        if (strcmp(name, operation_names[found]) == 0) {
            prepare_arithmetic(found, work);
            return NULL;
        }
    if (use_gmp)
        return NULL;
    for (enum rsa_kind kind = UNBLINDED; kind < RSA_KINDS; kind++)
        if (strcmp(name, rsa_names[kind]) == 0)
            return rsa_prepare(directory, bits, constant, kind, work);
    const char *prime = worker_after(name, "root modulo ");
    if (strcmp(name, "DSA signing") == 0)
        dsa_sign_prepare(directory, bits, constant, work);
    else if (strcmp(name, "DSA parameters") == 0)
        search_prepare(seed, constant, work);
    else if (!prime)
        worker_fail("unknown operation");
    else if (!shim_only)
        root_prepare(prime, constant, seed, work);
    return NULL;
}

static const char *prepare(const char *name, struct workload *work)
{
    const char *rest = worker_after(name, "constant ");
    constant = rest != NULL;
    if (!constant)
        rest = worker_after(name, "variable ");
    if (!rest)
        worker_fail("unknown case");
    if (use_gmp && !have_gmp)
        return GMP_MISSING;
    const char *reason = constant || !shim_only ? prepare_operation(rest, work) : NULL;
    if (!work->run)
        work->own_turn = worker_no_value;
    return reason;
}

int main(int argc, char **argv)
{
    use_gmp = argc == 5 && strcmp(argv[4], "gmp") == 0;
    shim_only = argc == 5 && strcmp(argv[4], "shim") == 0;
    if (argc != 4 && !use_gmp && !shim_only)
        worker_fail("usage: constant_time SEED DIRECTORY BITS [gmp | shim]");
    long size = strtol(argv[3], NULL, 10);
    if (size < 512 || size > MAX_BITS || size % 64)
        worker_fail("size out of range");
    bits = (int)size;
    directory = argv[2];
    /* Some builds look at the CPU only here, and without it would run their slowest code. */
    MUST(OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL));
    context = operand_context();
    seed = strtoull(argv[1], NULL, 10);
    sets_choose(seed);
    have_gmp = use_gmp && gmp_start();
    return worker_serve(prepare);
}
