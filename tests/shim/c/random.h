/* Seeded operands for the add/sub tests. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static uint64_t random_state = 1;

/* A 128-bit product folded in half, over a counter. */
static inline uint64_t random_word(void)
{
    random_state += 0x9e3779b97f4a7c15;
    unsigned __int128 product =
        (unsigned __int128)random_state * (random_state ^ 0xd1b54a32d192ed03);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline int random_below(int limit)
{
    return (int)(random_word() % (uint64_t)limit);
}

/* Mostly the values that start, pass on and stop a carry. */
static inline uint64_t random_limb(void)
{
    static const uint64_t edges[] = {
        0, 0, UINT64_MAX, UINT64_MAX, 1, UINT64_MAX - 1, INT64_MAX, (uint64_t)INT64_MIN};
    int pick = random_below(10);
    return pick < 8 ? edges[pick] : random_word();
}

#endif
