/* Prints inverse_confirm's verdict on a true inverse, and on functions that only look like one. */
#include <stdio.h>

#include "hooks/inverse/find.h"

static enum { HONEST, OFF_BY_ONE, NEVER_REFUSES, NO_MEMORY, BEHAVIOURS } behaviour;

static BIGNUM *candidate(BIGNUM *in, const BIGNUM *a, const BIGNUM *m, BN_CTX *ctx, int *no_inverse)
{
    (void)ctx;
    uint64_t x = 1;
    while (x < m->d[0] && x * a->d[0] % m->d[0] != 1)
        x++;
    *no_inverse = x == m->d[0] && behaviour != NEVER_REFUSES;
    if (*no_inverse || behaviour == NO_MEMORY)
        return NULL;
    in->d[0] = x + (behaviour == OFF_BY_ONE);
    in->top = 1;
    return in;
}

int main(void)
{
    static const char *const names[] = {
        [INVERSE_RIGHT] = "right", [INVERSE_WRONG] = "wrong", [INVERSE_OUT_OF_MEMORY] = "memory"};
    for (behaviour = HONEST; behaviour < BEHAVIOURS; behaviour++)
        puts(names[inverse_confirm(candidate, NULL)]);
    return 0;
}
