/*
 * Usage: lto_callers leaf|opaque checked|unchecked. Built by gcc with -flto.
 *
 * Redirects one of its own functions to an equal one that overwrites every register that the ABI
 * lets it, and says whether the caller still gets its sum right.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libcrypto/redirect.h"
#include "self_object.h"

#define APART __attribute__((noinline))

static volatile long inputs[4] = {1, 20, 300, 4000};

static APART long leaf(long x)
{
    return 3 * x + 1000;
}

static APART long parent(void)
{
    return getppid() >= 0;
}

static APART long opaque(long x)
{
    return 3 * x + 1000 * parent();
}

static long replacement(long x)
{
    __asm__ volatile(".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n xor %%\\r, %%\\r\n .endr" ::
                         : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc");
    return 3 * x + 1000;
}

/* Three values live across the call. */
#define CALLER(callee)                                                                             \
    static APART long call_##callee(void)                                                          \
    {                                                                                              \
        long a = inputs[0], b = inputs[1], c = inputs[2];                                          \
        long result = callee(inputs[3]);                                                           \
        return (((result ^ a) * b) ^ c) * a;                                                       \
    }
CALLER(leaf)
CALLER(opaque)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 3;
    const int is_leaf = strcmp(argv[1], "leaf") == 0;
    long (*volatile caller)(void) = is_leaf ? call_leaf : call_opaque;
    const long before = caller();

    struct libcrypto *self = self_as_library();
    const struct redirect redirect = {.target = is_leaf ? leaf : opaque,
                                      .replacement = replacement};
    const char *failure =
        (strcmp(argv[2], "checked") == 0 ? redirect_install
                                         : redirect_install_leaves)(self, &redirect, 1);
    puts(failure ? failure : caller() == before ? "right" : "wrong");
    return 0;
}
