/* How hooks move numbers between BIGNUMs and the kernels' limbs, and where the copies live. */
#ifndef SHIM_LIBCRYPTO_NUMBERS_H
#define SHIM_LIBCRYPTO_NUMBERS_H

#include <stdbool.h>

#include "libcrypto/bignum.h"
#include "libcrypto/library.h"

/* What that takes of one libcrypto. */
struct numbers {
    int (*set_bit)(BIGNUM *, int);
    int (*has_secure_heap)(void);
    int (*is_in_secure_heap)(const void *);
    size_t (*secure_used)(void);
    void *(*secure_malloc)(size_t, const char *, int);
    void (*secure_free)(void *, const char *, int);
    size_t montgomery_at; /* where a BN_MONT_CTX has its struct montgomery */
};

/* The part of a BN_MONT_CTX that we read. */
struct montgomery {
    BIGNUM radix_squared, modulus;
};

/* Returns NULL, or why the library won't do. */
const char *numbers_bind(struct numbers *numbers, const struct libcrypto *lib);

/* Likewise, after numbers_bind and before numbers_montgomery. */
const char *numbers_find_montgomery(struct numbers *numbers, const struct libcrypto *lib);

static inline const struct montgomery *numbers_montgomery(const struct numbers *numbers,
                                                          const void *mont_ctx)
{
    return (const void *)((const char *)mont_ctx + numbers->montgomery_at);
}

/* r[limbs] = |x|, which is no longer. */
void numbers_load(uint64_t *r, const BIGNUM *x, size_t limbs);

/* Whether r is free to become a number of this length. */
static inline bool numbers_can_store(const BIGNUM *r, size_t limbs)
{
    return !(r->flags & BN_FLG_STATIC_DATA) || (size_t)r->dmax >= limbs;
}

/*
 * r = value[limbs], trimmed in constant time, with no limb left in a register. Returns 0, with
 * libcrypto's error, if r can't grow.
 */
int numbers_store(const struct numbers *numbers, BIGNUM *r, const uint64_t *value, size_t limbs);

/* `flags` are those of several numbers together. Whether one is in libcrypto's secure heap. */
static inline bool numbers_are_secure(const struct numbers *numbers, int flags)
{
    return (flags & BN_FLG_SECURE) && numbers->has_secure_heap();
}

/* Memory for one call. It is never on the stack, which may be small. */
struct room {
    uint64_t *limbs;
    bool secure;
};

/*
 * The room is in the secure heap if one of the operands, whose `flags` these are, is there.
 * Returns false, and queues no error, if there is no memory, or under half of that heap would be
 * left.
 */
bool numbers_open(const struct numbers *numbers, struct room *room, size_t bytes, int flags);

/* Wipes the first `limbs` and frees it. Kernels wipe their own scratch. */
void numbers_close(const struct numbers *numbers, struct room *room, size_t limbs);

#endif
