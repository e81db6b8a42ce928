/*
 * mxcsr SITES CALL listed|spared: single-steps an inverse, gcd, power or product under the shim,
 * which is made to believe that the CPU is a CPU_MCDT, or is not.
 *
 * SITES has a letter for each byte of the shim, or 0. This prints the letters of the instructions
 * that ran, in capitals unless MXCSR was 0x1FBF, and each run of one letter once. Then it prints
 * whether the caller's MXCSR was kept.
 */
#include <ctype.h>
#include <openssl/bn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <xmmintrin.h>

#include "kernels/cpu.h"
#include "trace.h"

/* It rounds down, and has one flag raised. */
enum { CALLERS_MXCSR = 0x3f81, INTELS_MXCSR = 0x1fbf, TRAP_FLAG = 0x100 };

static char sites[1 << 22], events[256];
static uintptr_t base;
static size_t count;
static volatile sig_atomic_t stepping;

/* The program's own SIGUSR1 starts the steps. */
static void on_step(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    state->gregs[REG_EFL] = (state->gregs[REG_EFL] & ~TRAP_FLAG) | (stepping ? TRAP_FLAG : 0);
    const uintptr_t offset = (uintptr_t)state->gregs[REG_RIP] - base;
    if (offset >= sizeof sites || !sites[offset])
        return;
    const int letter =
        state->fpregs->mxcsr == INTELS_MXCSR ? sites[offset] : toupper(sites[offset]);
    if (count < sizeof events - 1 && (!count || events[count - 1] != letter))
        events[count++] = (char)letter;
}

static BIGNUM *number(int limbs, int less)
{
    BIGNUM *x = BN_new();
    BN_set_bit(x, 64 * limbs);
    BN_sub_word(x, less);
    return x;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 4 ? fopen(argv[1], "rb") : NULL;
    if (!file || !fread(sites, 1, sizeof sites, file) || fclose(file))
        return EXIT_FAILURE;
    base = (uintptr_t)trace_symbol("base");
    unsigned *features = trace_symbol("features");
    *features = (*features & ~CPU_MCDT) | (strcmp(argv[3], "listed") == 0 ? CPU_MCDT : 0);

    const char *call = argv[2];
    const int limbs = strcmp(call, "product") == 0 ? 28 : 4;
    BIGNUM *a = number(limbs, 3), *m = number(limbs, 1), *r = number(limbs, 1), *e = BN_new();
    BN_CTX *ctx = BN_CTX_new();
    BN_MONT_CTX *mont = BN_MONT_CTX_new();
    BN_set_word(e, 3);
    BN_MONT_CTX_set(mont, m, ctx);

    const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    _mm_setcsr(CALLERS_MXCSR);
    stepping = 1;
    raise(SIGUSR1);
    const int done = strcmp(call, "inverse") == 0 ? BN_mod_inverse(r, a, m, ctx) != NULL
                     : strcmp(call, "gcd") == 0   ? BN_gcd(r, a, m, ctx)
                     : strcmp(call, "power") == 0 ? BN_mod_exp_mont(r, a, e, m, ctx, mont)
                                                  : BN_mod_mul_montgomery(r, a, a, mont, ctx);
    stepping = 0;
    printf("%s %s\n", events, _mm_getcsr() == CALLERS_MXCSR ? "kept" : "changed");
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
