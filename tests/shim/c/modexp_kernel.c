/*
 * modexp_kernel ROW STRIDE: an exponentiation kernel against GMP, on operands aimed at lost
 * carries, with its side effects checked. STRIDE 1 takes every length; more takes every shape's
 * ends and every so many others. Prints how many calls it checked.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "modexp_oracle.h"
#include "random.h"

enum { DIRT = 0xa5, MXCSR_DEFAULT = 0x1f80, MXCSR_ROUNDING_SHIFT = 13, SCRATCH_BYTES = 1 << 19 };
enum role { BASE, EXPONENT, MODULUS, RADIX_SQUARED, SEPARATE, ROLES };
enum pattern { ZEROS, ONES, HALFWAY_DIGITS, FULL_DIGITS, HALF_FULL, EDGES, RANDOM, PATTERNS };

static const struct modexp_kernel *kernel;
static uint64_t *ends[2][ROLES];
static unsigned char *scratch_end;
static unsigned checked;
static size_t limbs;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s, at %zu limbs in call %u\n", what, limbs, checked);
        exit(1);
    }
}

/* The end of a buffer of at least `bytes`, with an unmapped page right after it. */
static void *guarded_end(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (bytes + page - 1) / page * page;
    unsigned char *start =
        mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED && mprotect(start + size, page, PROT_NONE) == 0, "guard page");
    return start + size;
}

static uint64_t *filled(uint64_t *end, size_t n)
{
    static const size_t digit_bits[] = {46, 47, 48, 51, 52};
    const enum pattern pattern = random_below(PATTERNS);
    const size_t width = digit_bits[random_below(5)];
    uint64_t *x = end - n;
    for (size_t i = 0; i < n; i++)
        x[i] = pattern == RANDOM  ? random_word()
               : pattern == EDGES ? random_limb()
               : pattern == ONES || pattern == FULL_DIGITS || (pattern == HALF_FULL && 2 * i >= n)
                   ? UINT64_MAX
                   : 0;
    for (size_t bit = width - 1; bit < 64 * n; bit += width)
        x[bit / 64] ^= (uint64_t)(pattern == HALFWAY_DIGITS || pattern == FULL_DIGITS) << bit % 64;
    return x;
}

/* It may have one bit in its top limb, or all. */
static uint64_t *a_modulus(uint64_t *end)
{
    uint64_t *m = filled(end, limbs);
    m[limbs - 1] = (m[limbs - 1] | UINT64_C(1) << 63) >> (random_below(3)   ? 0
                                                          : random_below(2) ? 63
                                                                            : random_below(64));
    m[0] |= 1;
    return m;
}

/* Often within 2 of the modulus, or of zero. */
static uint64_t *a_base(uint64_t *end, const uint64_t *modulus)
{
    uint64_t *x = filled(end, limbs);
    if (random_below(4) == 0)
        memcpy(x, modulus, limbs * sizeof *x);
    x[0] ^= (uint64_t)random_below(4);
    return x;
}

/* Makes the modulus the base's square: a zero that only a later product reaches. */
static void make_nilpotent(uint64_t *base, uint64_t *modulus)
{
    memset(base, 0, limbs * sizeof *base);
    memset(base, 0xff, limbs * sizeof *base / 2);
    mpz_t square;
    mpz_init(square);
    mpz_pow_ui(square, VIEW(base, limbs), 2);
    set_limbs(modulus, limbs, square);
    mpz_clear(square);
}

/* Each rounding mode in turn, with every exception trapping. Portable C needs the default. */
static unsigned hostile_mxcsr(void)
{
#ifdef SHIM_PORTABLE
    return MXCSR_DEFAULT;
#else
    return checked % 4 << MXCSR_ROUNDING_SHIFT;
#endif
}

static void run(const struct modexp_task *task)
{
    const size_t bytes = modexp_scratch_bytes(kernel, task);
    require(bytes + 64 <= SCRATCH_BYTES, "the scratch is of a sane size");
    unsigned char *scratch = scratch_end - bytes - checked % 64;
    memset(scratch, DIRT, (size_t)(scratch_end - scratch));

    _mm_setcsr(hostile_mxcsr());
    modexp_run(kernel, task, scratch);
#ifndef SHIM_PORTABLE
    require(_mm_getcsr() == hostile_mxcsr(), "MXCSR is unchanged");
#endif
    _mm_setcsr(MXCSR_DEFAULT);

    bool wiped = true;
    for (const unsigned char *at = scratch; at < scratch_end; at++)
        wiped &= *at == DIRT || (*at == 0 && at < scratch + bytes);
    require(wiped, "scratch is wiped");
}

static void check_power(enum modexp_job job, size_t bits)
{
    struct modexp_task task = {.job = job, .limbs = limbs, .exponent_bits = bits};
    for (size_t i = 0; i < terms_of(job); i++) {
        uint64_t *modulus = a_modulus(ends[i][MODULUS]), *base = a_base(ends[i][BASE], modulus);
        uint64_t *exponent = filled(ends[i][EXPONENT], (bits + 63) / 64);
        if (job == MODEXP_PUBLIC)
            exponent[0] |= UINT64_C(1) << random_below((int)bits);
        if (random_below(16) == 0)
            make_nilpotent(base, modulus);
        uint64_t *square = ends[i][RADIX_SQUARED] - limbs;
        radix_squared_of(square, modulus, limbs);
        uint64_t *const results[] = {base, modulus, square, ends[i][SEPARATE] - limbs};
        task.term[i] = (struct modexp_term){results[random_below(4)], base, exponent, modulus,
                                            random_below(2) ? square : NULL};
    }
    uint64_t want[2][MODEXP_MAX_LIMBS];
    expect_powers(want, &task);
    run(&task);
    require(has_powers(&task, want), "the power equals GMP's");
    checked++;
}

static void check_product(void)
{
    const uint64_t *m = a_modulus(ends[0][MODULUS]), *a = a_base(ends[0][BASE], m);
    const uint64_t *b = random_below(4) ? a_base(ends[1][BASE], m) : a;
    uint64_t *r = memcpy(ends[0][SEPARATE] - limbs, a, limbs * sizeof *a);
    kernel->product->run(r, random_below(2) ? r : a, b == a ? r : b, m, limbs);
    require(is_product(r, a, b, m, limbs), "the product equals GMP's");
    checked++;
}

static void check_length(int repeats)
{
    for (enum modexp_job job = 0; job < MODEXP_JOBS; job++) {
        if (!modexp_takes(kernel, job, limbs))
            continue;
        for (int i = 0; i < repeats; i++)
            check_power(job,
                        1 + (size_t)random_below(job == MODEXP_PUBLIC && limbs < 12 ? 64 : 12));
        /* The wider windows, which no length treats differently. */
        if (job != MODEXP_PUBLIC && (limbs == 5 || limbs == 16))
            for (size_t bits = 97; bits <= 64 * limbs + 300; bits += 463)
                check_power(job, bits);
    }
    const struct modexp_product *product = kernel->product;
    for (int i = 0;
         product && limbs >= product->shortest && limbs <= product->longest && i < 20 * repeats;
         i++)
        check_product();
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage");
    kernel = modexp_kernels[strtoul(argv[1], NULL, 10)];
    const size_t stride = strtoul(argv[2], NULL, 10);
    scratch_end = guarded_end(SCRATCH_BYTES);
    for (int i = 0; i < 2; i++)
        for (int role = 0; role < ROLES; role++)
            ends[i][role] = guarded_end(MODEXP_MAX_LIMBS * sizeof(uint64_t));

    for (limbs = MODEXP_MIN_LIMBS; limbs <= MODEXP_MAX_LIMBS; limbs++)
        if (limbs % stride == 0 || limbs <= 6 || (limbs <= 65 && limbs % 8 <= 1))
            check_length(limbs > 64 ? 1 : stride > 1 ? 3 : 24);
    printf("%u\n", checked);
    return 0;
}
