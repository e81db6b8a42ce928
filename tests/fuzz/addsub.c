/*
 * The code behind the BN_add, BN_sub, BN_uadd and BN_usub hooks against libcrypto's own.
 *
 * The hooks' bodies are linked in without the shim's start-up, so nothing rewrites libcrypto and
 * it stays stock. Both sides get equal numbers, and everything a caller can see is compared.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/bn.h>
#include <openssl/err.h>

#include "hooks/addsub/bignum.h"
#include "kernels/cpu.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { NUMBERS = 3, MAX_ERRORS = 4 };
enum trait { NEGATIVE = 1, CONSTTIME = 2, STATIC = 4, SECURE = 8, UNTRIMMED = 16, LIKE_FIRST = 32 };

/* ASan can't see into inline assembly, so each array also ends in this. */
static const uint64_t guard = 0x6775617264212121;
static const struct bn_stock stock = {{BN_add, BN_sub, BN_uadd, BN_usub}, BN_ucmp};

/* Repeats when it runs out, so that short inputs make long numbers. */
struct input {
    const uint8_t *data;
    size_t size, used;
};

struct number {
    BIGNUM bn;
    uint64_t *first_limbs;
    int first_room;
};

struct outcome {
    struct number numbers[NUMBERS];
    int returned;
    unsigned long errors[MAX_ERRORS];
};

#define EXPECT(condition) ((condition) ? (void)0 : mismatch(#condition))
static _Noreturn void mismatch(const char *condition)
{
    fprintf(stderr, "differs from stock: %s\n", condition);
    abort();
}

static unsigned take(struct input *in)
{
    return in->data[in->used++ % in->size];
}

/* Mostly the values at which carries start, travel and stop. */
static uint64_t take_limb(struct input *in)
{
    unsigned kind = take(in);
    if (kind < 192)
        return ((uint64_t)(kind >> 7) << 63) + kind % 4 - 2;
    uint64_t limb = 0;
    for (int i = 0; i < 8; i++)
        limb = limb << 8 | take(in);
    return limb;
}

/* With LIKE_FIRST it shares the first number's length and upper limbs, so that much cancels. */
static void make_number(struct number *x, const struct number *first, struct input *in)
{
    unsigned traits = take(in), length = take(in), spare = take(in);
    int like_first = x != first && traits & LIKE_FIRST;
    int top = like_first ? first->bn.top : (int)length;
    int room = top + (int)(spare < 128 ? spare % 3 : spare + 1);
    uint64_t *d = OPENSSL_zalloc((room + 1) * sizeof *d);
    if (!d)
        abort();
    for (int i = 0; i < top; i++)
        d[i] = like_first && i >= (int)length ? first->bn.d[i] : take_limb(in);
    d[room] = guard;
    while (!(traits & UNTRIMMED) && top && !d[top - 1])
        top--;
    int flags = (traits & CONSTTIME ? BN_FLG_CONSTTIME : 0) |
                (traits & STATIC ? BN_FLG_STATIC_DATA : 0) | (traits & SECURE ? BN_FLG_SECURE : 0);
    if (!room) {
        OPENSSL_free(d);
        d = NULL;
    }
    *x = (struct number){{d, top, room, top && traits & NEGATIVE, flags}, d, room};
}

static void play(struct outcome *out, struct input in, int by_stock)
{
    static const int aliasing[][NUMBERS] = {{2, 0, 1}, {0, 0, 1}, {1, 0, 1}, {2, 0, 0}, {0, 0, 0}};
    enum bn_call call = take(&in) % CALL_COUNT;
    const int *roles = aliasing[take(&in) % SHIM_COUNT_OF(aliasing)];
    struct number *numbers = out->numbers;
    for (int i = 0; i < NUMBERS; i++)
        make_number(&numbers[i], numbers, &in);
    BIGNUM *r = &numbers[roles[0]].bn, *a = &numbers[roles[1]].bn, *b = &numbers[roles[2]].bn;
    out->returned = by_stock ? stock.call[call](r, a, b) : bn_serve(call, r, a, b, &stock);
    for (int i = 0; i < MAX_ERRORS; i++)
        out->errors[i] = ERR_get_error();
}

static void compare_and_free(struct number *ours, struct number *theirs)
{
    const BIGNUM *x = &ours->bn, *y = &theirs->bn;
    EXPECT(x->top == y->top && x->neg == y->neg);
    EXPECT(x->dmax == y->dmax && x->flags == y->flags);
    EXPECT(!x->top || memcmp(x->d, y->d, x->top * sizeof *x->d) == 0);
    if (x->dmax && x->dmax == ours->first_room)
        EXPECT(x->d == ours->first_limbs && x->d[x->dmax] == guard);
    OPENSSL_free(x->d);
    OPENSSL_free(y->d);
}

/* The automatic plan, or any one kernel that this CPU can run. */
static void choose_plan(unsigned choice)
{
    static unsigned features, chosen = UINT_MAX;
    size_t count = 0;
    while (addsub_kernels[count])
        count++;
    choice %= count + 1;
    if (choice == chosen)
        return;
    chosen = choice;
    features = features ? features : cpu_features();
    const struct addsub_kernel *kernel = addsub_kernels[choice];
    paths_choose(kernel && !(kernel->needs & ~features) ? addsub_plan_forced(kernel)
                                                        : addsub_plan_auto(features));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct input in = {data, size, 0};
    choose_plan(take(&in));
    struct outcome ours, theirs;
    play(&ours, in, 0);
    play(&theirs, in, 1);
    EXPECT(ours.returned == theirs.returned);
    EXPECT(memcmp(ours.errors, theirs.errors, sizeof ours.errors) == 0);
    for (int i = 0; i < NUMBERS; i++)
        compare_and_free(&ours.numbers[i], &theirs.numbers[i]);
    return 0;
}
