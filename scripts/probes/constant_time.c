/* Times arithmetic and RSA in variable and in constant time, and checks the results.
 *
 * Usage: constant_time SEED DIRECTORY BITS [gmp | shim]. Case: "variable|constant OPERATION".
 * The reply has no value where that side has no such function. "shim" is libcrypto, in only the
 * cases that the shim has a kernel for.
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "constant_time_gmp.h"
#include "constant_time_rsa.h"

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

static void no_value(double warm_up_ns, double turn_ns)
{
    (void)warm_up_ns;
    (void)turn_ns;
}

static enum operation find_operation(const char *name)
{
    for (enum operation found = ADD; found <= POWER_PAIR; found++)
        if (strcmp(name, operation_names[found]) == 0)
            return found;
    worker_fail("unknown operation");
}

static bool is_offered(void)
{
    if (shim_only)
        return constant && (operation == ADD || operation == INVERSE || operation == POWER_PAIR);
    return use_gmp || !constant || operation != MULTIPLY;
}

static const char *prepare(const char *name, struct workload *work)
{
    static bool raced;
    const size_t prefix = strlen("constant ");
    constant = strncmp(name, "constant ", prefix) == 0;
    if (!constant && strncmp(name, "variable ", prefix) != 0)
        worker_fail("unknown case");
    name += prefix;
    if (use_gmp && !have_gmp)
        return GMP_MISSING;

    bool blinded = strcmp(name, "blinded RSA") == 0;
    if (blinded || strcmp(name, "unblinded RSA") == 0) {
        if (!use_gmp && (constant || !shim_only))
            return rsa_prepare(directory, bits, constant, blinded, work);
        work->own_turn = no_value;
        return NULL;
    }
    operation = find_operation(name);
    if (!is_offered()) {
        work->own_turn = no_value;
        return NULL;
    }
    if (shim_only && operation == POWER_PAIR && !raced) {
        run(12); /* SHIM_MODEXP=auto has chosen by then */
        check();
        raced = true;
    }
    work->run = run;
    work->check = check;
    return NULL;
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
    context = operand_context();
    sets_choose(strtoull(argv[1], NULL, 10));
    have_gmp = use_gmp && gmp_start();
    return worker_serve(prepare);
}
