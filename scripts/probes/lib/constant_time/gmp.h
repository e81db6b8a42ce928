/* GMP's side of constant_time.c: mpz_* against mpn_sec_* and the mpn functions that GMP's manual
 * names as side-channel silent.
 */
#ifndef PROBES_CONSTANT_TIME_GMP_H
#define PROBES_CONSTANT_TIME_GMP_H

#include "../../peers/gmp.h"
#include "sets.h"

typedef uint64_t limb;
typedef limb gmp_limbwise(limb *r, const limb *a, const limb *b, long n);

static struct {
    gmp_binary *add, *sub, *mul, *mod;
    int (*cmp)(const gmp_integer *, const gmp_integer *);
    int (*invert)(gmp_integer *, const gmp_integer *, const gmp_integer *);
    void (*powm)(gmp_integer *, const gmp_integer *, const gmp_integer *, const gmp_integer *);
    gmp_limbwise *add_n, *sub_n;
    limb (*cnd_add_n)(limb condition, limb *r, const limb *a, const limb *b, long n);
    void (*sec_mul)(limb *r, const limb *a, long na, const limb *b, long nb, limb *scratch);
    void (*sec_div_r)(limb *a, long na, const limb *m, long nm, limb *scratch);
    int (*sec_invert)(limb *r, limb *a, const limb *m, long n, unsigned long bits, limb *scratch);
    void (*sec_powm)(limb *r, const limb *a, long na, const limb *e, unsigned long e_bits,
                     const limb *m, long n, limb *scratch);
    limb *scratch;
} gmp;

/* One number in both of GMP's forms. */
struct gmp_number {
    gmp_integer z;
    limb limbs[2 * MAX_LIMBS];
};

static struct gmp_set {
    struct gmp_number a, b, product, result;
} gmp_sets[SETS];
static struct gmp_number gmp_modulus;

static inline void gmp_number_init(struct gmp_number *x, const BIGNUM *value)
{
    MUST(BN_bn2lebinpad(value, (unsigned char *)x->limbs, sizeof x->limbs) > 0);
    gmp_init(&x->z);
    gmp_from_bytes(&x->z, (const unsigned char *)x->limbs, sizeof x->limbs);
}

static inline limb *gmp_scratch(long n)
{
    long limbs = ((long (*)(long, long))gmp_symbol("__gmpn_sec_mul_itch"))(n, n) +
                 ((long (*)(long, long))gmp_symbol("__gmpn_sec_div_r_itch"))(2 * n, n) +
                 ((long (*)(long))gmp_symbol("__gmpn_sec_invert_itch"))(n) +
                 ((long (*)(long, long, long))gmp_symbol("__gmpn_sec_powm_itch"))(n, 64 * n, n);
    limb *scratch = calloc((size_t)limbs, sizeof *scratch);
    MUST(scratch);
    return scratch;
}

#define GMP_BIND(family, name) (gmp.name = (__typeof__(gmp.name))gmp_symbol("__gmp" family #name))

/* After sets_choose(). False where GMP is not installed. */
static inline bool gmp_start(void)
{
    if (!GMP_BIND("z_", add))
        return false;
    GMP_BIND("z_", sub);
    GMP_BIND("z_", mul);
    GMP_BIND("z_", mod);
    GMP_BIND("z_", cmp);
    GMP_BIND("z_", invert);
    GMP_BIND("z_", powm);
    GMP_BIND("n_", add_n);
    GMP_BIND("n_", sub_n);
    GMP_BIND("n_", cnd_add_n);
    GMP_BIND("n_", sec_mul);
    GMP_BIND("n_", sec_div_r);
    GMP_BIND("n_", sec_invert);
    GMP_BIND("n_", sec_powm);
    gmp.scratch = gmp_scratch(bits / 64);
    gmp_number_init(&gmp_modulus, modulus);
    for (int i = 0; i < SETS; i++) {
        gmp_number_init(&gmp_sets[i].a, sets[i].a);
        gmp_number_init(&gmp_sets[i].b, sets[i].b);
        gmp_number_init(&gmp_sets[i].product, sets[i].product);
        gmp_init(&gmp_sets[i].result.z);
    }
    return true;
}

static inline void gmp_variable(enum operation operation, int index)
{
    struct gmp_set *s = &gmp_sets[index];
    gmp_integer *r = &s->result.z;
    const gmp_integer *a = &s->a.z, *b = &s->b.z, *m = &gmp_modulus.z;
    switch (operation) {
    case ADD:
        gmp.add(r, a, b);
        break;
    case MOD_ADD:
        gmp.add(r, a, b);
        if (gmp.cmp(r, m) >= 0)
            gmp.sub(r, r, m);
        break;
    case MULTIPLY:
        gmp.mul(r, a, b);
        break;
    case REDUCE:
        gmp.mod(r, &s->product.z, m);
        break;
    case MOD_MULTIPLY:
        gmp.mul(r, a, b);
        gmp.mod(r, r, m);
        break;
    case INVERSE:
        MUST(gmp.invert(r, a, m));
        break;
    case POWER_PAIR:
        gmp.powm(&s[1].result.z, &s[1].a.z, &s[1].b.z, m);
        /* fall through */
    case POWER:
        gmp.powm(r, a, b, m);
    }
}

static inline void gmp_constant(enum operation operation, int index)
{
    struct gmp_set *s = &gmp_sets[index];
    limb *r = s->result.limbs, *scratch = gmp.scratch, carry;
    const limb *a = s->a.limbs, *b = s->b.limbs, *m = gmp_modulus.limbs;
    const long n = bits / 64;
    switch (operation) {
    case ADD:
        r[n] = gmp.add_n(r, a, b, n);
        break;
    case MOD_ADD:
        carry = gmp.add_n(r, a, b, n);
        gmp.cnd_add_n(gmp.sub_n(r, r, m, n) ^ carry, r, r, m, n);
        break;
    case MULTIPLY:
        gmp.sec_mul(r, a, n, b, n, scratch);
        break;
    case REDUCE:
        memcpy(r, s->product.limbs, 2 * n * sizeof *r);
        gmp.sec_div_r(r, 2 * n, m, n, scratch);
        break;
    case MOD_MULTIPLY:
        gmp.sec_mul(r, a, n, b, n, scratch);
        gmp.sec_div_r(r, 2 * n, m, n, scratch);
        break;
    case INVERSE:
        memcpy(r + n, a, n * sizeof *r); /* the operand is destroyed */
        MUST(gmp.sec_invert(r, r + n, m, n, 128 * n, scratch));
        break;
    case POWER_PAIR:
        gmp.sec_powm(s[1].result.limbs, s[1].a.limbs, n, s[1].b.limbs, bits, m, n, scratch);
        /* fall through */
    case POWER:
        gmp.sec_powm(r, a, n, b, bits, m, n, scratch);
    }
}

/* Moves a result to sets[index].result. */
static inline void gmp_collect(enum operation operation, bool constant, int index)
{
    struct gmp_number *r = &gmp_sets[index].result;
    const void *limbs = constant ? r->limbs : r->z.limbs;
    int n = bits / 64, fixed = operation == MULTIPLY ? 2 * n : n + (operation == ADD);
    MUST(r->z.size >= 0);
    MUST(BN_lebin2bn(limbs, 8 * (constant ? fixed : r->z.size), sets[index].result));
    memset(r->limbs, 0, sizeof r->limbs);
    r->z.size = 0;
}

#endif
