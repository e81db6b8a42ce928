/* What GMP says that an exponentiation kernel must give. */
#ifndef TESTS_MODEXP_ORACLE_H
#define TESTS_MODEXP_ORACLE_H

#include <gmp.h>
#include <string.h>

#include "kernels/modexp/modexp.h"

#define VIEW(limbs, n) mpz_roinit_n((mpz_t){{0}}, limbs, (mp_size_t)(n))

static inline void set_limbs(uint64_t *r, size_t limbs, const mpz_t x)
{
    for (size_t i = 0; i < limbs; i++)
        r[i] = mpz_getlimbn(x, (mp_size_t)i);
}

static inline size_t terms_of(enum modexp_job job)
{
    return job == MODEXP_PAIR || job == MODEXP_DOUBLE ? 2 : 1;
}

/* r[limbs] = 2^(128 limbs) mod modulus. */
static inline void radix_squared_of(uint64_t *r, const uint64_t *modulus, size_t limbs)
{
    mpz_t x;
    mpz_init(x);
    mpz_setbit(x, 128 * limbs);
    mpz_mod(x, x, VIEW(modulus, limbs));
    set_limbs(r, limbs, x);
    mpz_clear(x);
}

/* The results of a task that has not yet run. Only a pair has a second. */
static inline void expect_powers(uint64_t want[2][MODEXP_MAX_LIMBS], const struct modexp_task *task)
{
    const size_t n = task->limbs;
    mpz_t power;
    mpz_init(power);
    for (size_t i = 0; i < terms_of(task->job); i++) {
        const struct modexp_term *term = &task->term[i];
        const size_t into = task->job == MODEXP_PAIR ? i : 0;
        mpz_srcptr modulus = VIEW(task->term[into].modulus, n);
        mpz_fdiv_r_2exp(power, VIEW(term->exponent, (task->exponent_bits + 63) / 64),
                        task->exponent_bits);
        mpz_powm(power, VIEW(term->base, n), power, modulus);
        if (i != into) {
            mpz_mul(power, power, VIEW(want[0], n));
            mpz_mod(power, power, modulus);
        }
        set_limbs(want[into], n, power);
    }
    mpz_clear(power);
}

static inline bool has_powers(const struct modexp_task *task, uint64_t want[2][MODEXP_MAX_LIMBS])
{
    const size_t bytes = task->limbs * sizeof **want;
    return memcmp(task->term[0].result, want[0], bytes) == 0 &&
           (task->job != MODEXP_PAIR || memcmp(task->term[1].result, want[1], bytes) == 0);
}

/* Whether r is the Montgomery product of a and b, and as reduced as its contract says. */
static inline bool is_product(const uint64_t *r, const uint64_t *a, const uint64_t *b,
                              const uint64_t *modulus, size_t n)
{
    mpz_t ab, moved;
    mpz_inits(ab, moved, NULL);
    mpz_mul(ab, VIEW(a, n), VIEW(b, n));
    mpz_mul_2exp(moved, VIEW(r, n), 64 * n);
    const mp_size_t size = (mp_size_t)n;
    const bool right = mpz_congruent_p(ab, moved, VIEW(modulus, n)) &&
                       (mpn_cmp(r, modulus, size) < 0 ||
                        (mpn_cmp(a, modulus, size) >= 0 && mpn_cmp(b, modulus, size) >= 0));
    mpz_clears(ab, moved, NULL);
    return right;
}

#endif
