/* Runs the kernel with two sets of secrets on a painted stack the size of an async job's.
 * Prints how many bytes it used, and in how many the two runs left different things. */
#include "kernels/modexp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 32768, PAINT = 0xa5, EXPONENT_BITS = 12 };

static unsigned char stack[STACK_BYTES], earlier[STACK_BYTES];
static uint64_t numbers[2][3][MODEXP_MAX_LIMBS];
static struct modexp_half halves[2];
static size_t limbs;
static void *scratch;
static ucontext_t start;

static void exponentiate(void)
{
    modexp_x2_avx512(halves, limbs, EXPONENT_BITS, scratch);
}

static void run(unsigned seed)
{
    for (size_t i = 0; i < sizeof numbers; i++)
        ((unsigned char *)numbers)[i] = (unsigned char)(rand_r(&seed) >> 8);
    for (int half = 0; half < 2; half++) {
        uint64_t *base = numbers[half][0], *modulus = numbers[half][2];
        modulus[0] |= 1;
        modulus[limbs - 1] |= UINT64_C(1) << 63;
        halves[half] = (struct modexp_half){base, base, numbers[half][1], modulus};
    }
    static ucontext_t caller, job;
    memset(stack, PAINT, sizeof stack);
    job = start;
    job.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    job.uc_link = &caller;
    makecontext(&job, exponentiate, 0);
    swapcontext(&caller, &job);
}

int main(void)
{
    size_t used = 0, differing = 0;
    getcontext(&start);
    scratch = malloc(modexp_scratch_bytes(MODEXP_MAX_LIMBS));
    for (limbs = 16; limbs <= MODEXP_MAX_LIMBS; limbs += 8) {
        run(0); /* binds libc's functions, which takes stack too */
        run(1);
        memcpy(earlier, stack, sizeof stack);
        run(2);
        for (size_t i = 0; i < sizeof stack; i++) {
            differing += stack[i] != earlier[i];
            if (stack[i] != PAINT && sizeof stack - i > used)
                used = sizeof stack - i;
        }
    }
    free(scratch);
    printf("%zu %zu\n", used, differing);
    return 0;
}
