/* Times single calls on a fixed secret and on random ones, in random order, as dudect does.
 *
 * A case is "OPERATION KERNEL BITS". The reply has, for each crop and each class (fixed first),
 * the count, the mean in ns and the variance. The kernels are libshim.so's own object files.
 * `leakage --list` prints each "OPERATION KERNEL" that the kernels' tables give.
 */
#include <openssl/bn.h>
#include <x86intrin.h>

#include "families.h"
#include "kernels/addsub/addsub.h"
#include "kernels/cpu.h"
#include "kernels/inverse/inverse.h"
#include "kernels/modexp/modexp.h"
#include "kernels/modexp/remainder.h"
#include "lib/leakage/wrappers.h"
#include "lib/ticks.h"
#include "lib/worker.h"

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
    const struct inverse_kernel *inverse;
    const struct modexp_kernel *modexp;
    struct modexp_task task;
    wrapper_call *wrapper;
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

/* The secret is the base, the modulus and, but for the public job, the exponent. */
static void call_modexp(const struct operands *in)
{
    static const uint64_t public_exponent = 65537;
    struct modexp_task *task = &subject.task;
    for (size_t i = 0; i < 2; i++) {
        const size_t at = task->job == MODEXP_PAIR ? i * task->limbs : 0;
        const uint64_t *exponent = task->job == MODEXP_PUBLIC ? &public_exponent : in->a;
        task->term[i] = (struct modexp_term){result + at, in->a + at, exponent, in->b + at, NULL};
    }
    modexp_run(subject.modexp, task, scratch);
}

static void call_wrapper(const struct operands *in)
{
    subject.wrapper(in->a);
}

static void call_product(const struct operands *in)
{
    subject.modexp->product->run(result, in->a, in->a, in->b, subject.limbs);
}

static void call_remainder(const struct operands *in)
{
    result[0] = remainder_by(in->a, subject.limbs, 17863);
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

/*
 * The CPU by itself. A chain of multiplies that never meets the secret takes 6 cycles a pass, and
 * the vector work on the secret fits beside it. So only the length of a cycle can differ.
 */
#define DEFINE_PACED(extension, vector, exclusive_or, mm)                                          \
    static                                                                                         \
        __attribute__((target(#extension))) void call_paced_##extension(const struct operands *in) \
    {                                                                                              \
        const vector *a = (const vector *)in->a;                                                   \
        uint64_t chain = 3, passes = 1024;                                                         \
        __asm__ volatile("1:\n\t"                                                                  \
                         ".irp op," exclusive_or ",vpaddq\n\t"                                     \
                         "\\op %2, %3, %%" mm "0\n\t"                                              \
                         "\\op %4, %5, %%" mm "1\n\t"                                              \
                         "\\op %2, %5, %%" mm "2\n\t"                                              \
                         "\\op %3, %4, %%" mm "3\n\t"                                              \
                         "imul %0, %0\n\t"                                                         \
                         ".endr\n\t"                                                               \
                         "dec %1\n\t"                                                              \
                         "jnz 1b"                                                                  \
                         : "+r"(chain), "+r"(passes)                                               \
                         : "v"(a[0]), "v"(a[1]), "v"(a[2]), "v"(a[3])                              \
                         : "xmm0", "xmm1", "xmm2", "xmm3", "cc");                                  \
    }
DEFINE_PACED(avx512f, __m512i, "vpxorq", "zmm")
DEFINE_PACED(avx2, __m256i, "vpxor", "ymm")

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
    for (size_t i = 0; !subject.addsub && !subject.wrapper && i < subject.limbs;
         i += subject.limbs / 2) {
        out->b[i] |= 1;
        out->b[i + subject.limbs / 2 - 1] |= UINT64_C(1) << 63;
    }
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

static void take_turn(double warm_up_ns, double turn_ns)
{
    for (double end = worker_wall_ns() + warm_up_ns; worker_wall_ns() < end;)
        time_batch(0);
    double start = worker_wall_ns();
    uint64_t start_ticks = fenced_ticks();
    size_t total = 0;
    for (; total < MIN_TIMINGS || (total < MAX_TIMINGS && worker_wall_ns() - start < turn_ns);
         total += BATCH)
        time_batch(total);
    double ns_per_tick = (worker_wall_ns() - start) / (double)(fenced_ticks() - start_ticks);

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

static const struct operation {
    const char *name;
    void (*call)(const struct operands *in);
    enum family family;
    int variant; /* an enum addsub_op or modexp_job */
} operations[] = {
    {"add", call_addsub, FAMILY_ADDSUB, ADDSUB_ADD},
    {"sub", call_addsub, FAMILY_ADDSUB, ADDSUB_SUB},
    {"inverse", call_inverse, FAMILY_INVERSE, 0},
    {"gcd", call_gcd, FAMILY_INVERSE, 0},
    {"modexp", call_modexp, FAMILY_MODEXP, MODEXP_PAIR},
    {"single", call_modexp, FAMILY_MODEXP, MODEXP_SINGLE},
    {"public", call_modexp, FAMILY_MODEXP, MODEXP_PUBLIC},
    {"double", call_modexp, FAMILY_MODEXP, MODEXP_DOUBLE},
    {"product", call_product, FAMILY_MODEXP, MODEXP_SINGLE},
    {NULL, NULL, FAMILY_COUNT, 0},
};

static bool has(const struct operation *operation, size_t row)
{
    return operation->call != call_product || modexp_kernels[row]->product;
}

/* Each sets the subject's kernel, and returns its bytes of scratch: 0 if it can't take the size. */
static size_t choose_addsub(const struct operation *operation, size_t row)
{
    subject.addsub = addsub_kernels[row]->limbs[operation->variant];
    return 1;
}

static size_t choose_inverse(const struct operation *operation, size_t row)
{
    (void)operation;
    subject.inverse = inverse_kernels[row];
    return inverse_scratch_limbs(subject.inverse, subject.limbs, subject.limbs) * sizeof *scratch;
}

static size_t choose_modexp(const struct operation *operation, size_t row)
{
    /* The exponents of RSA's halves, of verifying, and of DH and DSA. */
    const enum modexp_job job = operation->variant;
    const size_t limbs = subject.limbs / (job == MODEXP_PAIR ? 2 : 1);
    const size_t bits = job == MODEXP_PAIR ? 64 * limbs : job == MODEXP_PUBLIC ? 17 : 256;
    subject.task = (struct modexp_task){.job = job, .limbs = limbs, .exponent_bits = bits};
    subject.modexp = modexp_kernels[row];
    if (!modexp_takes(subject.modexp, job, limbs) || !has(operation, row))
        return 0;
    return modexp_scratch_bytes(subject.modexp, &subject.task);
}

/* A family that this probe does not check stops its build. */
#define CHOOSER(NAME, name, ...) choose_##name,
static size_t (*const choosers[])(const struct operation *, size_t) = {FAMILIES(CHOOSER)};

/* Sets the subject, and returns NULL or why it can't be timed. */
static const char *choose_kernel(const char *name, const char *kernel)
{
    const struct operation *operation = operations;
    while (operation->name && strcmp(operation->name, name) != 0)
        operation++;
    const int row = operation->name ? family_row(operation->family, kernel) : -1;
    if (row < 0)
        worker_fail("unknown subject");
    if (family_kernel(operation->family, row).needs & ~cpu_features())
        return "this CPU can't run it";

    subject.call = operation->call;
    const size_t bytes = choosers[operation->family](operation, (size_t)row);
    if (!bytes)
        return "the kernel does not take this size";
    free(scratch);
    scratch = malloc(bytes);
    if (!scratch)
        worker_fail("out of memory");
    return NULL;
}

static const char *choose(const char *operation, const char *kernel)
{
    /* 1 + (2^n - 1) carries through every limb, and 1 - 2 borrows through every limb. */
    subject.fixed.a[0] = 1;
    memset(subject.fixed.b, strcmp(operation, "sub") == 0 ? 0 : 0xff, sizeof subject.fixed.b);
    subject.fixed.b[0] |= 2;
    subject.both_random = strcmp(operation, "null") == 0;
    if (strcmp(operation, "remainder") == 0) {
        subject.call = call_remainder;
        return NULL;
    }
    if (strcmp(operation, "clock") == 0) {
        const bool wide = strcmp(kernel, "avx512") == 0;
        subject.call = wide ? call_paced_avx512f : call_paced_avx2;
        return cpu_features() & (wide ? CPU_AVX512 : CPU_AVX2) ? NULL : "this CPU can't run it";
    }
    if (strcmp(operation, "leaky") != 0)
        return choose_kernel(subject.both_random ? "add" : operation, kernel);

    subject.call = call_one_branch_var;
    if (strcmp(kernel, "stock") == 0) {
        subject.call = call_stock_inverse_var;
        subject.fixed.a[0] = 0; /* Euclid ends at once; on 1 it takes about as long as on any */
    }
    return NULL;
}

static const char *prepare(const char *name, struct workload *workload)
{
    char operation[16], kernel[16];
    int used = 0;
    memset(&subject, 0, sizeof subject);
    if (sscanf(name, "%15s %15s%n", operation, kernel, &used) != 2)
        worker_fail("a case is OPERATION KERNEL BITS");
    subject.limbs = strtoul(name + used, NULL, 10) / 64;
    workload->own_turn = take_turn;
    if (strcmp(operation, "wrapper") == 0) {
        subject.wrapper = wrapper_choose(kernel, subject.limbs, subject.fixed.a);
        subject.call = call_wrapper;
        return NULL;
    }
    if (subject.limbs < 32 || subject.limbs > MAX_LIMBS)
        worker_fail("the sizes are 2048 to 4096 bits");
    return choose(operation, kernel);
}

static int list_subjects(void)
{
    for (const struct operation *operation = operations; operation->name; operation++)
        for (size_t row = 0; family_kernel(operation->family, row).name; row++)
            if (has(operation, row))
                printf("%s %s\n", operation->name, family_kernel(operation->family, row).name);
    puts("remainder scalar");
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        worker_fail("usage: leakage SEED | --list");
    if (strcmp(argv[1], "--list") == 0)
        return list_subjects();
    random_state = strtoull(argv[1], NULL, 10);
    return worker_serve(prepare);
}
