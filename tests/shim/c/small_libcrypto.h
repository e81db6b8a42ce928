/* What small_libcrypto.c takes from small_loops.c. */
#include <stdint.h>

typedef struct {
    uint64_t *d;
    int top, dmax, neg, flags;
} BIGNUM;

#ifdef REORDERED
#define LOOP_ORDER(r, a, b, n) n, r, a, b
#else
#define LOOP_ORDER(r, a, b, n) r, a, b, n
#endif

#pragma GCC visibility push(hidden)
uint64_t add_words(LOOP_ORDER(uint64_t *r, const uint64_t *a, const uint64_t *b, int n));
uint64_t sub_words(LOOP_ORDER(uint64_t *r, const uint64_t *a, const uint64_t *b, int n));
int has_room(const BIGNUM *r, int limbs);
#pragma GCC visibility pop
