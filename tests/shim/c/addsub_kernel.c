/* Usage: addsub_kernel NAME. Checks one kernel against GMP, with guard pages around operands. */
#include <gmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/addsub/addsub.h"
#include "random.h"

enum { PAGE = 4096, ROOM = 4 * PAGE / 8, MARGIN = 8, FILL = 0x5a };
enum aliasing { APART, R_IS_A, R_IS_B, A_IS_B, ALL_SAME, ALIASINGS };

static const struct addsub_kernel *kernel;
static uint64_t *regions[3];
static uint64_t x[ROOM], y[ROOM], expected[ROOM];
static unsigned long checks;

static uint64_t *guarded_region(void)
{
    char *start = mmap(NULL, 8 * ROOM + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + PAGE, 8 * ROOM, PROT_READ | PROT_WRITE) != 0)
        abort();
    return (uint64_t *)(start + PAGE);
}

/* Placement 0 touches the lower guard page, 1 the upper, and 2 has any alignment. */
static uint64_t *place(int region, size_t n, int placement)
{
    size_t offset = placement == 0 ? 0 : placement == 1 ? ROOM - n : MARGIN + random_word() % 8;
    return regions[region] + offset;
}

static void require(int holds, const char *what, int op, size_t n)
{
    checks++;
    if (!holds) {
        printf("wrong %s: %s of %zu limbs\n", what, op == ADDSUB_ADD ? "sum" : "difference", n);
        exit(1);
    }
}

static void check(int op, size_t n, enum aliasing aliasing, int placement)
{
    uint64_t *a = place(0, n, placement), *b = place(1, n, placement), *r = place(2, n, placement);
    if (aliasing == A_IS_B || aliasing == ALL_SAME)
        b = a;
    r = aliasing == R_IS_A || aliasing == ALL_SAME ? a : aliasing == R_IS_B ? b : r;
    uint64_t margin[MARGIN];
    memset(margin, FILL, sizeof margin);
    if (placement == 2)
        memset(r - MARGIN, FILL, 8 * (n + 2 * MARGIN));
    memcpy(b, y, 8 * n);
    memcpy(a, x, 8 * n);

    uint64_t carry =
        n ? (op == ADDSUB_ADD ? mpn_add_n : mpn_sub_n)(expected, a, b, (mp_size_t)n) : 0;
    require(kernel->limbs[op](r, a, b, n) == carry, "carry", op, n);
    require(memcmp(r, expected, 8 * n) == 0, "limbs", op, n);

    for (uint64_t in = 0; in < 2; in++) {
        memcpy(a, x, 8 * n);
        carry = n ? (op == ADDSUB_ADD ? mpn_add_1 : mpn_sub_1)(expected, a, (mp_size_t)n, in) : in;
        require(kernel->carry[op](r, a, in, n) == carry, "carry, one operand", op, n);
        require(memcmp(r, expected, 8 * n) == 0, "limbs, one operand", op, n);
    }
    if (placement == 2)
        require(memcmp(r - MARGIN, margin, sizeof margin) == 0 &&
                    memcmp(r + n, margin, sizeof margin) == 0,
                "neighbours", op, n);
}

/* A carry that starts in limb `from` and runs until limb `to`, or out of the top. */
static void carry_run(int op, size_t n, size_t from, size_t to)
{
    int add = op == ADDSUB_ADD;
    for (size_t i = 0; i < n; i++) {
        x[i] = i < from || i >= to ? 7 : add ? UINT64_MAX : 0;
        y[i] = i == from;
    }
}

static void check_length(int op, size_t n)
{
    for (int round = 0; round < 3 * ALIASINGS * 4; round++) {
        for (size_t i = 0; i < n; i++) {
            x[i] = random_limb();
            y[i] = random_below(3) ? random_limb() : op == ADDSUB_ADD ? ~x[i] : x[i];
        }
        check(op, n, round % ALIASINGS, round % 3);
    }
    for (size_t edge = 0; edge < n; edge++) {
        carry_run(op, n, 0, edge + 1);
        check(op, n, APART, 1);
        carry_run(op, n, edge, n);
        check(op, n, R_IS_A, 2);
    }
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && addsub_kernels[i]; i++)
        if (strcmp(addsub_kernels[i]->name, argv[1]) == 0)
            kernel = addsub_kernels[i];
    if (!kernel)
        return 2;
    for (int i = 0; i < 3; i++)
        regions[i] = guarded_region();

    for (int op = ADDSUB_ADD; op <= ADDSUB_SUB; op++) {
        require(kernel->limbs[op](NULL, NULL, NULL, 0) == 0, "carry", op, 0);
        for (size_t n = 0; n <= 140; n++)
            check_length(op, n);
        check_length(op, 1031);
        /* Two pipelined groups, then every smaller piece: each run between any two limbs. */
        const size_t n = 95;
        for (size_t from = 0; from < n; from++)
            for (size_t to = from + 1; to <= n; to++) {
                carry_run(op, n, from, to);
                check(op, n, APART, 2);
            }
    }
    printf("%lu checks passed\n", checks);
    return 0;
}
