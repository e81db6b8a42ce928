/* Times single calls on a fixed secret and on random ones, in random order, as dudect does.
 *
 * A case is "OPERATION KERNEL BITS". The reply has, for each crop and each class (fixed first),
 * the count, the mean in ns and the variance. The kernels are libshim.so's own object files.
 */
#include <openssl/bn.h>
#include <x86intrin.h>

#include "../../shim/kernels/addsub.h"
#include "../../shim/kernels/cpu.h"
#include "../../shim/kernels/inverse.h"
#include "../../shim/kernels/modexp.h"
#include "worker.h"

enum { MAX_LIMBS = 64, BATCH = 16, MAX_TIMINGS = 1 << 21, MIN_TIMINGS = 128, CROP_SAMPLE = 4096 };

/* Each crop drops the timings above this quantile of both classes together. */
static const double crops[] = {1, 0.99, 0.9, 0.5};

struct operands {
    _Alignas(64) uint64_t a[MAX_LIMBS];
    uint64_t b[MAX_LIMBS];
};

static struct {
    struct operands fixed;
    void (*call)(const struct operands *in);
    size_t limbs;
    addsub_fn *addsub;
    enum inverse_kernel inverse;
    int both_random;
} subject;

static uint64_t random_state, result[MAX_LIMBS], *scratch;
static uint32_t ticks[MAX_TIMINGS];
static uint8_t is_random[MAX_TIMINGS];

static void call_addsub(const struct operands *in)
{
    subject.addsub(result, in->a, in->b, subject.limbs);
}

static void call_inverse(const struct operands *in)
{
    inverse_mod(subject.inverse, result, in->a, subject.limbs, 0, in->b, subject.limbs, scratch);
}

static void call_gcd(const struct operands *in)
{
    inverse_gcd(subject.inverse, result, in->a, subject.limbs, in->b, subject.limbs, scratch);
}

static void call_modexp(const struct operands *in)
{
    size_t half = subject.limbs / 2;
    const struct modexp_half halves[2] = {{result, in->a, in->a, in->b},
                                          {result + half, in->a + half, in->a, in->b + half}};
    modexp_x2_avx512(halves, half, 64 * half, scratch);
}

/* A subtle control: the scalar kernel, then one branch on its carry out. */
static void call_one_branch_var(const struct operands *in)
{
    if (addsub_scalar.limbs[ADDSUB_ADD](result, in->a, in->b, subject.limbs))
        __asm__ volatile("nop");
}

/* A gross control: libcrypto's variable-time Euclid. Where no inverse exists it has still run. */
static void call_stock_inverse_var(const struct operands *in)
{
    static BN_CTX *context;
    int bytes = (int)(subject.limbs * sizeof *in->a);
    context = context ? context : BN_CTX_new();
    BIGNUM *a = BN_lebin2bn((const unsigned char *)in->a, bytes, NULL);
    BIGNUM *b = BN_lebin2bn((const unsigned char *)in->b, bytes, NULL);
    if (!context || !a || !b)
        worker_fail("out of memory");
    BN_free(BN_mod_inverse(NULL, a, b, context));
    BN_free(a);
    BN_free(b);
}

static uint64_t random_limb(void)
{
    uint64_t high = worker_random(&random_state);
    return high << 32 | worker_random(&random_state);
}

/* Both classes are made by the same instructions, so that the making leaves no trace of its own. */
static void make_operands(struct operands *out, int random)
{
    uint64_t mask = -(uint64_t)(random | subject.both_random);
    __asm__("" : "+r"(mask));
    for (size_t i = 0; i < subject.limbs; i++) {
        out->a[i] = (random_limb() & mask) | (subject.fixed.a[i] & ~mask);
        out->b[i] = (random_limb() & mask) | (subject.fixed.b[i] & ~mask);
    }
    /* Elsewhere b is a modulus, or two of half the length: odd, with the top bit set. */
    for (size_t i = 0; !subject.addsub && i < subject.limbs; i += subject.limbs / 2) {
        out->b[i] |= 1;
        out->b[i + subject.limbs / 2 - 1] |= UINT64_C(1) << 63;
    }
}

static uint64_t fenced_ticks(void)
{
    _mm_lfence();
    uint64_t now = __rdtsc();
    _mm_lfence();
    return now;
}

static void time_batch(size_t first)
{
    static struct operands batch[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        is_random[first + i] = worker_random(&random_state) >> 31;
        make_operands(&batch[i], is_random[first + i]);
    }
    _mm_mfence();
    for (size_t i = 0; i < BATCH; i++) {
        uint64_t start = fenced_ticks();
        subject.call(&batch[i]);
        uint64_t took = fenced_ticks() - start;
        ticks[first + i] = took < UINT32_MAX ? (uint32_t)took : UINT32_MAX;
    }
}

static int ascending(const void *x, const void *y)
{
    uint32_t a = *(const uint32_t *)x, b = *(const uint32_t *)y;
    return (a > b) - (a < b);
}

static void print_moments(size_t total, uint32_t limit, int random, double ns_per_tick)
{
    double count = 0, mean = 0, squares = 0; /* Welford's method */
    for (size_t i = 0; i < total; i++) {
        if (is_random[i] != random || ticks[i] > limit)
            continue;
        double ns = ticks[i] * ns_per_tick, step = ns - mean;
        mean += step / ++count;
        squares += step * (ns - mean);
    }
    printf(" %.0f %.6f %.6f", count, mean, count > 1 ? squares / (count - 1) : 0);
}

static double wall_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void take_turn(double warm_up_ns, double turn_ns)
{
    for (double end = wall_ns() + warm_up_ns; wall_ns() < end;)
        time_batch(0);
    double start = wall_ns();
    uint64_t start_ticks = fenced_ticks();
    size_t total = 0;
    for (; total < MIN_TIMINGS || (total < MAX_TIMINGS && wall_ns() - start < turn_ns);
         total += BATCH)
        time_batch(total);
    double ns_per_tick = (wall_ns() - start) / (double)(fenced_ticks() - start_ticks);

    static uint32_t sorted[CROP_SAMPLE];
    size_t count = total < CROP_SAMPLE ? total : CROP_SAMPLE;
    for (size_t i = 0; i < count; i++)
        sorted[i] = ticks[i * total / count];
    qsort(sorted, count, sizeof *sorted, ascending);
    for (size_t crop = 0; crop < sizeof crops / sizeof *crops; crop++) {
        uint32_t limit = crop ? sorted[(size_t)(crops[crop] * (double)count)] : UINT32_MAX;
        print_moments(total, limit, 0, ns_per_tick);
        print_moments(total, limit, 1, ns_per_tick);
    }
}

/* Sets the subject, and returns the CPU features that it needs. */
static unsigned choose(const char *operation, const char *kernel)
{
    int subtract = strcmp(operation, "sub") == 0, avx2 = strcmp(kernel, "avx2") == 0;
    /* 1 + (2^n - 1) carries through every limb, and 1 - 2 borrows through every limb. */
    subject.fixed.a[0] = 1;
    memset(subject.fixed.b, subtract ? 0 : 0xff, sizeof subject.fixed.b);
    subject.fixed.b[0] |= 2;
    subject.inverse = avx2 ? INVERSE_AVX2 : INVERSE_SCALAR;

    if (strcmp(operation, "null") == 0)
        subject.both_random = 1;
    if (subtract || subject.both_random || strcmp(operation, "add") == 0)
        for (const struct addsub_kernel *const *each = addsub_kernels; *each; each++)
            if (strcmp((*each)->name, kernel) == 0) {
                subject.call = call_addsub;
                subject.addsub = (*each)->limbs[subtract ? ADDSUB_SUB : ADDSUB_ADD];
                return (*each)->needs;
            }
    if (strcmp(operation, "inverse") == 0 || strcmp(operation, "gcd") == 0) {
        subject.call = operation[0] == 'i' ? call_inverse : call_gcd;
        return avx2 ? CPU_AVX2 : 0;
    }
    if (strcmp(operation, "modexp") == 0) {
        subject.call = call_modexp;
        return CPU_AVX512;
    }
    if (strcmp(operation, "leaky") != 0)
        worker_fail("unknown subject");
    subject.call = call_one_branch_var;
    if (strcmp(kernel, "stock") == 0) {
        subject.call = call_stock_inverse_var;
        subject.fixed.a[0] = 0; /* Euclid ends at once; on 1 it takes about as long as on any */
    }
    return 0;
}

static const char *prepare(const char *name, struct workload *workload)
{
    char operation[16], kernel[16];
    int used = 0;
    memset(&subject, 0, sizeof subject);
    if (sscanf(name, "%15s %15s%n", operation, kernel, &used) != 2)
        worker_fail("a case is OPERATION KERNEL BITS");
    subject.limbs = strtoul(name + used, NULL, 10) / 64;
    if (subject.limbs > MAX_LIMBS || !modexp_supports(subject.limbs / 2))
        worker_fail("the sizes are 2048, 3072 and 4096 bits");
    if (choose(operation, kernel) & ~cpu_features())
        return "this CPU can't run it";
    size_t limbs = inverse_scratch_limbs(subject.inverse, subject.limbs, subject.limbs);
    free(scratch);
    scratch = malloc(limbs * sizeof *scratch + modexp_scratch_bytes(subject.limbs / 2));
    if (!scratch)
        worker_fail("out of memory");
    workload->own_turn = take_turn;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        worker_fail("usage: leakage SEED");
    random_state = strtoull(argv[1], NULL, 10);
    return worker_serve(prepare);
}
