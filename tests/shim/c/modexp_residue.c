/* modexp_residue ROW: runs a kernel with two sets of secrets on a painted stack the size of an
 * async job's. Prints how many bytes it used, and in how many the two runs left different things:
 * there, and in the vector and mask registers.
 */
#include "kernels/modexp/modexp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 32768, PAINT = 0xa5, EXPONENT_BITS = 12, LONE_PRODUCT = MODEXP_JOBS };
enum { VECTOR_STATE = 0xe6 };

static unsigned char stack[STACK_BYTES], earlier[STACK_BYTES], scratch[1 << 18];
static uint64_t numbers[2][4][MODEXP_MAX_LIMBS];
static const struct modexp_kernel *kernel;
static struct modexp_task task = {.exponent_bits = EXPONENT_BITS};
static int job;
static ucontext_t start;

/* As XSAVE lays them out. */
static struct registers {
    _Alignas(64) unsigned char x87[160];
    unsigned char xmm[256], header[160], upper[2112];
} registers, earlier_registers;

static size_t differences(const unsigned char *a, const unsigned char *b, size_t bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += a[i] != b[i];
    return count;
}

static void compute(void)
{
    const struct modexp_term *term = task.term;
    if (job == LONE_PRODUCT)
        kernel->product->run(term->result, term->base, term[1].base, term->modulus, task.limbs);
    else
        modexp_run(kernel, &task, scratch);
    __asm__ volatile("xsave %0" : "+m"(registers) : "a"(VECTOR_STATE), "d"(0));
}

static void run(unsigned seed)
{
    for (size_t i = 0; i < sizeof numbers; i++)
        ((unsigned char *)numbers)[i] = (unsigned char)(rand_r(&seed) >> 8);
    if (job == MODEXP_PUBLIC)
        numbers[0][1][0] = 11;
    for (int i = 0; i < 2; i++) {
        uint64_t *base = numbers[i][0], *modulus = numbers[i][2];
        modulus[0] |= 1;
        /* The secret jobs take both ways to R^2 between them. */
        const uint64_t *square = job == MODEXP_SINGLE ? NULL : numbers[i][3];
        task.term[i] = (struct modexp_term){base, base, numbers[i][1], modulus, square};
    }
    static ucontext_t caller, callee;
    memset(stack, PAINT, sizeof stack);
    callee = start;
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, compute, 0);
    swapcontext(&caller, &callee);
}

static bool is_taken(void)
{
    const struct modexp_product *product = kernel->product;
    task.job = job % MODEXP_JOBS;
    return job == LONE_PRODUCT
               ? product && task.limbs >= product->shortest && task.limbs <= product->longest
               : modexp_takes(kernel, task.job, task.limbs);
}

int main(int argc, char **argv)
{
    static const size_t lengths[] = {4, 8, 16, 24, 32, 48, 64};
    static size_t used, on_stack, in_registers, length;
    kernel = modexp_kernels[strtoul(argv[argc - 1], NULL, 10)];
    getcontext(&start);
    for (length = 0; length < sizeof lengths / sizeof *lengths; length++)
        for (job = 0, task.limbs = lengths[length]; job <= LONE_PRODUCT; job++) {
            if (!is_taken())
                continue;
            run(0); /* binds libc's functions, which takes stack too */
            run(1);
            memcpy(earlier, stack, sizeof stack);
            earlier_registers = registers;
            run(2);
            on_stack += differences(stack, earlier, sizeof stack);
            in_registers +=
                differences(registers.xmm, earlier_registers.xmm, sizeof registers.xmm) +
                differences(registers.upper, earlier_registers.upper, sizeof registers.upper);
            for (size_t i = 0; i < sizeof stack; i++)
                if (stack[i] != PAINT && sizeof stack - i > used)
                    used = sizeof stack - i;
        }
    printf("%zu %zu %zu\n", used, on_stack, in_registers);
    return 0;
}
