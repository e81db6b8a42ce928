/* Times BN_mod_inverse(a, m), BN_gcd(a, m) and BN_mod_word(m, a), and checks the results.
 *
 * Usage: inverse SEED. Case: "inverse|gcd|remainder OPERAND BITS". m is odd and has BITS bits. a is
 *
 *     full      random, one bit shorter than m
 *     flagged   the same, with BN_FLG_CONSTTIME on m, as in RSA blinding
 *     limb      one random limb
 *     NUMBER    that number; NUMBER-even makes m even, as in key generation
 */
#include "lib/operands.h"

/* Calls go round a pool of operands. A branch predictor would learn one pair by heart, which
 * flatters variable-time code. Long operands are beyond it anyway, and slow to choose. */
enum { MAX_POOL = 256, POOL_BITS = 1 << 15, MAX_BITS = 1 << 15 };

static struct call {
    BIGNUM *a, *m, *expected, *result;
    BN_ULONG word, rest;
} pool[MAX_POOL];

static uint64_t seed;
static bool inverting, dividing;
static int pool_size, next;
static long done;

static void run(long count)
{
    BN_CTX *context = operand_context();
    for (long i = 0; i < count; i++) {
        struct call *call = &pool[next];
        if (dividing)
            call->rest = BN_mod_word(call->m, call->word);
        else if (inverting)
            MUST(BN_mod_inverse(call->result, call->a, call->m, context));
        else
            MUST(BN_gcd(call->result, call->a, call->m, context));
        next = next + 1 < pool_size ? next + 1 : 0;
    }
    done += count;
}

static void check(void)
{
    for (int i = 0; i < pool_size && i < done; i++) {
        const struct call *call = &pool[i];
        if (dividing)
            MUST(BN_set_word(call->result, call->rest));
        if (inverting ? !operand_is_inverse(call->result, call->a, call->m)
                      : BN_cmp(call->result, call->expected) != 0)
            worker_fail("wrong result from libcrypto");
        BN_zero(call->result);
    }
    done = next = 0;
}

static void choose(struct call *call, const char *operand, int bits, uint64_t *state)
{
    BN_free(call->a);
    BN_free(call->m);
    BN_free(call->expected);
    BN_free(call->result);
    *call = (struct call){operand_new(), operand_new(), operand_new(), operand_new(), 0, 0};
    do {
        operand_random(call->m, bits, state);
        MUST(strstr(operand, "-even ") ? BN_clear_bit(call->m, 0) : BN_set_bit(call->m, 0));
        if (worker_after(operand, "full ") || worker_after(operand, "flagged "))
            operand_random(call->a, bits - 1, state);
        else if (worker_after(operand, "limb "))
            operand_random(call->a, 63, state);
        else if (!BN_set_word(call->a, strtoul(operand, NULL, 10)) || BN_is_zero(call->a))
            worker_fail("unknown operand");
        call->word = BN_get_word(call->a);
        if (dividing)
            MUST(BN_mod(call->expected, call->m, call->a, operand_context()));
        else
            operand_gcd(call->expected, call->a, call->m);
    } while (inverting && !BN_is_one(call->expected));
    if (worker_after(operand, "flagged "))
        BN_set_flags(call->m, BN_FLG_CONSTTIME);
}

static const char *prepare(const char *name, struct workload *work)
{
    static char prepared[256];
    work->run = run;
    work->check = check;
    if (*name && strcmp(name, prepared) == 0)
        return NULL;

    inverting = worker_after(name, "inverse ") != NULL;
    dividing = worker_after(name, "remainder ") != NULL;
    if (!inverting && !dividing && !worker_after(name, "gcd "))
        worker_fail("unknown case");
    long bits = strtol(strrchr(name, ' '), NULL, 10);
    if (bits < 64 || bits > MAX_BITS)
        worker_fail("size out of range");
    pool_size = POOL_BITS / bits < MAX_POOL ? (int)(POOL_BITS / bits) : MAX_POOL;
    uint64_t state = seed + (uint64_t)bits;
    for (int i = 0; i < pool_size; i++)
        choose(&pool[i], strchr(name, ' ') + 1, (int)bits, &state);
    snprintf(prepared, sizeof prepared, "%s", name);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        worker_fail("usage: inverse SEED");
    seed = strtoull(argv[1], NULL, 10);
    return worker_serve(prepare);
}
