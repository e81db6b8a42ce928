/*
 * A hidden Montgomery product as a compiler may leave it: called with ARGUMENTS, and only unless
 * SPLIT_OFF, a test that its callers have taken over. Says whether the shim accepts it.
 */
#include <link.h>
#include <stdio.h>
#include <string.h>

/* For its `find`. The linker drops the rest, with all that it needs. */
#pragma GCC visibility push(hidden)
#include "hooks/modexp/montgomery.c" /* NOLINT(bugprone-suspicious-include) */
#pragma GCC visibility pop
#include "self_object.h"

#ifndef ARGUMENTS
#define ARGUMENTS r, a, b, mont, ctx
#endif
#ifndef SPLIT_OFF
#define SPLIT_OFF 0
#endif

static int entries;

__attribute__((noinline, used)) static int product(void *r, void *a, void *b, void *mont, void *ctx)
{
    entries++;
    return snprintf(NULL, 0, "%p%p%p%p%p", r, a, b, mont, ctx);
}

#define CALLER(name, mark)                                                                         \
    int name(BIGNUM *r, BIGNUM *a, BIGNUM *b, void *mont, void *ctx)                               \
    {                                                                                              \
        const int result = (SPLIT_OFF) ? 1 : product(ARGUMENTS);                                   \
        (void)b;                                                                                   \
        r->neg = mark;                                                                             \
        return result;                                                                             \
    }
CALLER(BN_mod_mul_montgomery, 0)
CALLER(BN_BLINDING_update, 1)
CALLER(BN_BLINDING_invert_ex, 2)

int main(void)
{
    const int found = find(self_as_library()) == product;
    printf("found=%d guessed=%d\n", found, entries);
    return 0;
}
