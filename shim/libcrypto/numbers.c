#include "libcrypto/numbers.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "kernels/wipe.h"

/* How many of the signs of a struct montgomery at this offset libcrypto copies as such. */
static int signs_copied(void *(*copy)(void *, void *), size_t offset)
{
    uint64_t from[64] = {0}, to[64] = {0};
    struct montgomery signs = {.radix_squared.neg = 1, .modulus.neg = 1};
    memcpy((char *)from + offset, &signs, sizeof signs);
    copy(to, from);
    memcpy(&signs, (char *)to + offset, sizeof signs);
    return signs.radix_squared.neg + signs.modulus.neg;
}

/*
 * Older libraries have an int first. Numbers without limbs are copied without allocating, and in
 * this order no sign of ours can be taken for a length.
 */
const char *numbers_find_montgomery(struct numbers *numbers, const struct libcrypto *lib)
{
    void *(*copy)(void *, void *) = libcrypto_function(lib, "BN_MONT_CTX_copy");
    const int after_an_int = copy ? signs_copied(copy, 8) : 1;
    numbers->montgomery_at = after_an_int ? 8 : 0;
    return after_an_int == 2 || (after_an_int == 0 && signs_copied(copy, 0) == 2)
               ? NULL
               : "its BN_MONT_CTX was not recognised";
}

const char *numbers_bind(struct numbers *numbers, const struct libcrypto *lib)
{
    if (lib->unpatchable)
        return lib->unpatchable;
    *numbers = (struct numbers){
        .set_bit = libcrypto_function(lib, "BN_set_bit"),
        .has_secure_heap = libcrypto_function(lib, "CRYPTO_secure_malloc_initialized"),
        .is_in_secure_heap = libcrypto_function(lib, "CRYPTO_secure_allocated"),
        .secure_used = libcrypto_function(lib, "CRYPTO_secure_used"),
        .secure_malloc = libcrypto_function(lib, "CRYPTO_secure_malloc"),
        .secure_free = libcrypto_function(lib, "CRYPTO_secure_free"),
    };
    return numbers->set_bit && numbers->has_secure_heap && numbers->is_in_secure_heap &&
                   numbers->secure_used && numbers->secure_malloc && numbers->secure_free
               ? NULL
               : "it lacks BN_set_bit or the secure heap's functions";
}

void numbers_load(uint64_t *r, const BIGNUM *x, size_t limbs)
{
    const size_t top = (size_t)x->top;
    if (top)
        memcpy(r, x->d, top * sizeof *r);
    if (top < limbs)
        memset(r + top, 0, (limbs - top) * sizeof *r);
}

static SHIM_NOINLINE void copy_trimmed(BIGNUM *r, const uint64_t *value, size_t limbs)
{
    uint64_t seen = 0, *d = r->d;
    int top = 0;
    for (size_t i = limbs; i-- > 0;) {
        seen |= d[i] = value[i];
        top += (int)((seen | -seen) >> 63);
    }
    r->top = top;
    r->neg = 0;
}

int numbers_store(const struct numbers *numbers, BIGNUM *r, const uint64_t *value, size_t limbs)
{
    /* No exported function only makes room, but setting the highest bit has that effect. */
    if ((size_t)r->dmax < limbs && !numbers->set_bit(r, 64 * (int)limbs - 1))
        return 0;
    copy_trimmed(r, value, limbs);
    wipe_after_call(NULL, 0, 0);
    return 1;
}

/*
 * The program sized its secure heap for stock, which keeps its tables elsewhere, so half of it must
 * stay free. No function gives its size, but one tells whether an address lies within it. Without a
 * file and a line, a full heap raises no error.
 */
static void *spare_secure_block(const struct numbers *numbers, size_t bytes)
{
    static atomic_size_t asked; /* by threads that have not yet got theirs */
    size_t block = 16;
    while (block < bytes)
        block *= 2;
    const size_t pending = atomic_fetch_add(&asked, block) + block;
    const uintptr_t needed = 2 * (pending + numbers->secure_used());
    void *inside = numbers->secure_malloc(1, NULL, 0), *taken = NULL;
    if (inside && (numbers->is_in_secure_heap((void *)((uintptr_t)inside + needed)) ||
                   numbers->is_in_secure_heap((void *)((uintptr_t)inside - needed))))
        taken = numbers->secure_malloc(bytes, NULL, 0);
    numbers->secure_free(inside, NULL, 0);
    atomic_fetch_sub(&asked, block);
    return taken;
}

bool numbers_open(const struct numbers *numbers, struct room *room, size_t bytes, int flags)
{
    const int saved = errno;
    room->secure = numbers_are_secure(numbers, flags);
    room->limbs = room->secure ? spare_secure_block(numbers, bytes) : malloc(bytes);
    errno = saved;
    return room->limbs != NULL;
}

void numbers_close(const struct numbers *numbers, struct room *room, size_t limbs)
{
    explicit_bzero(room->limbs, limbs * sizeof *room->limbs);
    if (room->secure)
        numbers->secure_free(room->limbs, NULL, 0);
    else
        free(room->limbs);
}
