/* Runs the exponentiation kernel on cases from standard input, and checks its side effects.
 *
 * A case is native 64-bit words: limbs, exponent bits, which input the results overwrite (3 for
 * none), then base, exponent and modulus of each half. Both results go to standard output. */
#include "kernels/modexp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xmmintrin.h>

enum { INPUTS = 3, DIRT = 0xa5, MXCSR_DEFAULT = 0x1f80, MXCSR_ROUNDING_SHIFT = 13 };

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* The end of a buffer of at least `bytes`, with an unmapped page right after it. */
static unsigned char *guarded_end(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (bytes + page - 1) / page * page;
    unsigned char *start =
        mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED && mprotect(start + size, page, PROT_NONE) == 0, "guard page");
    return start + size;
}

/* Each rounding mode in turn, with every exception trapping. SIMDe needs the default. */
static unsigned hostile_mxcsr(unsigned turn)
{
#ifdef SHIM_SIMDE
    (void)turn;
    return MXCSR_DEFAULT;
#else
    return turn % 4 << MXCSR_ROUNDING_SHIFT;
#endif
}

static void run(const struct modexp_half halves[2], size_t limbs, size_t bits, unsigned turn,
                unsigned char *scratch_end)
{
    size_t bytes = modexp_scratch_bytes(limbs);
    unsigned char *scratch = scratch_end - bytes - turn % 64;
    memset(scratch, DIRT, (size_t)(scratch_end - scratch));

    _mm_setcsr(hostile_mxcsr(turn));
    modexp_x2_avx512(halves, limbs, bits, scratch);
#ifndef SHIM_SIMDE
    require(_mm_getcsr() == hostile_mxcsr(turn), "MXCSR is unchanged");
#endif
    _mm_setcsr(MXCSR_DEFAULT);

    for (const unsigned char *at = scratch; at < scratch_end; at++)
        require(*at == DIRT || (*at == 0 && at < scratch + bytes), "scratch is wiped");
}

int main(void)
{
    unsigned char *scratch_end = guarded_end(modexp_scratch_bytes(MODEXP_MAX_LIMBS) + 64);
    uint64_t *ends[2][INPUTS + 1];
    for (int half = 0; half < 2; half++)
        for (int i = 0; i <= INPUTS; i++)
            ends[half][i] = (uint64_t *)guarded_end(MODEXP_MAX_LIMBS * sizeof(uint64_t));

    uint64_t header[3];
    for (unsigned turn = 0; fread(header, sizeof header, 1, stdin) == 1; turn++) {
        size_t limbs = header[0];
        require(modexp_supports(limbs) && header[2] <= INPUTS, "a valid header");
        struct modexp_half halves[2];
        for (int half = 0; half < 2; half++) {
            uint64_t **end = ends[half];
            for (int i = 0; i < INPUTS; i++)
                require(fread(end[i] - limbs, sizeof(uint64_t), limbs, stdin) == limbs, "a case");
            halves[half] = (struct modexp_half){end[header[2]] - limbs, end[0] - limbs,
                                                end[1] - limbs, end[2] - limbs};
        }
        run(halves, limbs, header[1], turn, scratch_end);
        for (int half = 0; half < 2; half++)
            fwrite(halves[half].result, sizeof(uint64_t), limbs, stdout);
    }
    return 0;
}
