/*
 * residue GROUP: makes each of a group's calls with several sets of secrets, and prints a line for
 * each. After its name come how often a limb of an operand or a result was found in the registers
 * and on the dead stack, and then how many words there differed between two sets. That finds what
 * was derived from the limbs too.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "libcrypto/bignum.h"
#include "random.h"
#include "snapshot.h"
#include "trace.h"

enum { MAX_LIMBS = 288 };
enum role { A, B, M, E, R, S, ROLES };

static uint64_t limbs[ROLES][MAX_LIMBS];
static BIGNUM numbers[ROLES];
static void *library = RTLD_DEFAULT, *ctx;

#define CALL(type, name, ...) ((type(*)(void *, ...))dlsym(library, name))(__VA_ARGS__)
#define NUMBER(role) ((uintptr_t)&numbers[role])

struct call {
    const char *name, *note;
    void (*adjust)(void);
    uintptr_t arguments[SNAPSHOT_ARGUMENTS];
    int lengths[E + 1]; /* by role */
    int flags;          /* of each operand */
    bool is_hidden;     /* it is the shim's own */
    bool holds_secrets; /* the caller has A in its registers, and only the stack is judged */
};

/* Odd, with A > B and no carry out of the top: what a call reveals is the same for every set. */
static void choose_secrets(const struct call *call)
{
    static const int top_bits[E + 1] = {[A] = 62, [B] = 60, [M] = 64, [E] = 64};
    memset(limbs, 0, sizeof limbs);
    for (int role = A; role <= E; role++) {
        const int n = call->lengths[role];
        for (int i = 0; i < n; i++)
            limbs[role][i] = random_word() | (i == 0);
        if (n)
            limbs[role][n - 1] = (limbs[role][n - 1] | 1ULL << 63) >> (64 - top_bits[role]) | 1;
        numbers[role] = (BIGNUM){limbs[role], n, n + 2, 0, call->flags};
    }
    for (int role = R; role <= S; role++)
        numbers[role] = (BIGNUM){limbs[role], 0, MAX_LIMBS, 0, 0};
    if (call->adjust)
        call->adjust();
}

/* At any offset. A small limb could be anything else. */
static size_t limbs_in(const void *memory, size_t bytes)
{
    size_t found = 0;
    for (size_t at = 0; at + 8 <= bytes; at++) {
        uint64_t word;
        memcpy(&word, (const char *)memory + at, sizeof word);
        for (int role = 0; role < ROLES && word >> 48; role++)
            for (int i = 0; i < numbers[role].dmax && numbers[role].d[i]; i++)
                found += numbers[role].d[i] == word;
    }
    return found;
}

/* Stock leaves carries too. */
static size_t differences(const uint64_t *x, const uint64_t *y, size_t words)
{
    size_t count = 0;
    for (size_t i = 0; i < words; i++)
        count += x[i] != y[i] && (x[i] | y[i]) > 1;
    return count;
}

/* The first turn binds symbols and fills malloc's caches, so it is searched and not compared. */
static void examine(struct call call)
{
    enum { REGISTER_BYTES = offsetof(struct snapshot, stack) };
    static struct snapshot now, before;
    void *function = call.is_hidden ? trace_symbol(call.name) : dlsym(library, call.name);
    size_t in_registers = 0, on_stack = 0;
    for (int turn = 0; turn < 3; turn++) {
        before = now;
        choose_secrets(&call);
        if (call.holds_secrets)
            memcpy(call.arguments + 1, limbs[A], 5 * sizeof *call.arguments);
        snapshot_call(&now, function, call.arguments, call.holds_secrets ? limbs[A] : NULL);
        if (call.holds_secrets)
            memset(&now, 0, REGISTER_BYTES);
        size_t unused = 0;
        while (!now.stack[unused])
            unused++;
        in_registers += limbs_in(&now, REGISTER_BYTES);
        on_stack += limbs_in(now.stack + unused, sizeof now.stack - 8 * unused);
    }
    printf("%s%s, %d %d %d%s\t%zu %zu %zu %zu\n", call.name, library ? " within" : "",
           call.lengths[A], call.lengths[B], call.lengths[M], call.note ? call.note : "",
           in_registers, on_stack,
           differences(now.vectors, before.vectors, SHIM_COUNT_OF(now.vectors)) +
               differences(now.general, before.general, SHIM_COUNT_OF(now.general)),
           differences(now.stack, before.stack, SNAPSHOT_STACK_WORDS));
}

static void negate_b(void)
{
    numbers[B].neg = 1;
}

/* The limbs below them decide, as the top ones did. */
static void share_top_limb(void)
{
    const int n = numbers[A].top++;
    numbers[B].top++;
    limbs[A][n] = limbs[B][n] = random_word() >> 2;
}

static void sums_of(int na, int nb, int flags)
{
    static const char *const names[] = {"BN_add", "BN_sub", "BN_uadd", "BN_usub"};
    for (int i = 0; i < 4; i++) {
        struct call call = {.name = names[i], .lengths = {na, nb}, .flags = flags};
        const struct {
            const char *note;
            enum role r, a, b;
            void (*adjust)(void);
        } shapes[] = {{"", R, A, B, NULL},
                      {", in place", A, A, B, NULL},
                      {", swapped", R, B, A, NULL},
                      {", signs differ", R, A, B, negate_b},
                      {", tops agree", R, A, B, share_top_limb}};
        for (size_t shape = 0; shape < (i >= 2 ? 1U : na != nb ? 4 : 5); shape++) {
            call.note = shapes[shape].note;
            call.adjust = shapes[shape].adjust;
            call.arguments[0] = NUMBER(shapes[shape].r);
            call.arguments[1] = NUMBER(shapes[shape].a);
            call.arguments[2] = NUMBER(shapes[shape].b);
            examine(call);
        }
    }
}

/* Paths for fixed lengths, and each loop and tail of the others. */
static const int sum_lengths[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 24, 32, 48, 64, 95, 128, 135};

static void sums(void)
{
    for (size_t i = 0; i < SHIM_COUNT_OF(sum_lengths); i++) {
        const int n = sum_lengths[i];
        sums_of(n, n, 0);
        sums_of(n + (i % 2 ? n : 3), n, 0);
    }
    /* libcrypto's own entries jump to another copy of the code. */
    Dl_info home;
    if (!dladdr(dlsym(library, "BN_new"), &home))
        abort();
    library = dlopen(home.dli_fname, RTLD_LAZY);
    sums_of(4, 4, 0);
    sums_of(32, 32, 0);
}

static void word_loops(void)
{
    for (size_t i = 0; i < 2 * SHIM_COUNT_OF(sum_lengths); i++) {
        const int n = sum_lengths[i / 2];
        examine((struct call){
            .name = i % 2 ? "sub_words" : "add_words",
            .is_hidden = true,
            .lengths = {n, n},
            .arguments = {(uintptr_t)limbs[R], (uintptr_t)limbs[A], (uintptr_t)limbs[B], n}});
    }
}

static void secret_sums(void)
{
    sums_of(1, 1, BN_FLG_CONSTTIME);
    sums_of(6, 6, BN_FLG_CONSTTIME);
    sums_of(33, 16, BN_FLG_CONSTTIME);
}

static void leave_no_room(void)
{
    numbers[R] = (BIGNUM){0};
}

/* libcrypto does the last part of these. */
static void shared_sums(void)
{
    for (int i = 0; i < 2; i++) {
        struct call call = {.name = i ? "BN_sub" : "BN_add",
                            .lengths = {6, 6},
                            .adjust = leave_no_room,
                            .note = ", growing",
                            .arguments = {NUMBER(R), NUMBER(A), NUMBER(B)}};
        examine(call);
    }
    examine((struct call){.name = "BN_sub",
                          .lengths = {6, 6},
                          .flags = BN_FLG_SECURE | BN_FLG_MALLOCED,
                          .arguments = {NUMBER(R), NUMBER(A), NUMBER(B)}});
}

static void make_coprime(void)
{
    while (CALL(int, "BN_gcd", &numbers[S], &numbers[A], &numbers[M], ctx) &&
           (numbers[S].top > 1 || limbs[S][0] > 1))
        limbs[A][0] += 2;
}

static void inverses(void)
{
    static const int lengths[][2] = {{1, 1}, {3, 2}, {1, 16}, {4, 4}, {9, 20}, {32, 32}};
    for (size_t i = 0; i < SHIM_COUNT_OF(lengths); i++) {
        struct call call = {.name = "BN_mod_inverse",
                            .lengths = {[A] = lengths[i][0], [M] = lengths[i][1]},
                            .adjust = make_coprime,
                            .arguments = {NUMBER(R), NUMBER(A), NUMBER(M), (uintptr_t)ctx}};
        examine(call);
        call.name = "BN_gcd";
        examine(call);
        call.note = ", with itself";
        call.arguments[2] = NUMBER(A);
        examine(call);
    }
}

static void remainders(void)
{
    for (int n = 1; n <= 33; n += n < 5 ? 1 : 7)
        for (int wide = 0; wide < 2; wide++)
            examine((struct call){.name = "BN_mod_word",
                                  .lengths = {n},
                                  .note = wide ? ", wide" : "",
                                  .arguments = {NUMBER(A), wide ? 1ULL << 40 | 15 : 17863}});
}

static void *mont;

static void set_context(void)
{
    CALL(int, "BN_MONT_CTX_set", mont, &numbers[M], ctx);
}

static void make_exponent_public(void)
{
    set_context();
    limbs[E][0] = 65537;
}

static void powers(void)
{
    const uintptr_t a = NUMBER(A), b = NUMBER(B), e = NUMBER(E), m = NUMBER(M), r = NUMBER(R);
    const uintptr_t c = (uintptr_t)ctx, x = (uintptr_t)mont;
    const struct call calls[] = {
        {.name = "BN_mod_exp_mont_consttime_x2",
         .arguments = {r, a, e, m, x, NUMBER(S), b, e, m, x, c}},
        {.name = "BN_mod_exp_mont_consttime", .arguments = {r, a, e, m, c}},
        {.name = "BN_mod_exp2_mont", .arguments = {r, a, e, b, e, m, c, x}},
        {.name = "BN_mod_exp_mont",
         .adjust = make_exponent_public,
         .arguments = {r, a, e, m, c, x}},
    };
    for (int n = 4; n <= 32; n *= 2)
        for (size_t i = 0; i < SHIM_COUNT_OF(calls); i++) {
            struct call call = calls[i];
            memcpy(call.lengths, (int[]){n, n, n, 1}, sizeof call.lengths);
            call.adjust = call.adjust ? call.adjust : set_context;
            examine(call);
        }
}

static void products(void)
{
    for (int n = 32; n <= 64; n += 16)
        examine((struct call){
            .name = "BN_mod_mul_montgomery",
            .lengths = {n, n, n},
            .adjust = set_context,
            .arguments = {NUMBER(R), NUMBER(A), NUMBER(B), (uintptr_t)mont, (uintptr_t)ctx}});
}

/* Under SHIM_BLINDING=on the shim tries the key's exponents. That they fail changes nothing. */
static void key_checks(void)
{
    void *rsa = CALL(void *, "RSA_new", NULL);
    static uint64_t exponent = 65537;
    static BIGNUM public = {&exponent, 1, 1, 0, BN_FLG_STATIC_DATA};
    CALL(int, "RSA_set0_key", rsa, &numbers[M], &public, &numbers[E]);
    for (int n = 8; n <= 32; n += 8)
        examine((struct call){.name = "RSA_blinding_off",
                              .lengths = {[M] = n, [E] = n},
                              .flags = BN_FLG_CONSTTIME,
                              .arguments = {(uintptr_t)rsa}});
}

/* This export always saves the registers, to look for its definition. */
static void slow_exports(void)
{
    void *rsa = CALL(void *, "RSA_new", NULL);
    CALL(int, "RSA_blinding_off", rsa); /* libcrypto's own lazy binding would save them too */
    examine((struct call){.name = "RSA_blinding_off",
                          .lengths = {32},
                          .holds_secrets = true,
                          .arguments = {(uintptr_t)rsa}});
}

int main(int argc, char **argv)
{
#define GROUP(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {GROUP(sums),       GROUP(word_loops),  GROUP(secret_sums), GROUP(shared_sums),
                  GROUP(inverses),   GROUP(remainders),  GROUP(powers),      GROUP(products),
                  GROUP(key_checks), GROUP(slow_exports)};
    ctx = CALL(void *, "BN_CTX_new", NULL);
    mont = CALL(void *, "BN_MONT_CTX_new", NULL);
    for (size_t i = 0; i < SHIM_COUNT_OF(groups); i++)
        if (argc == 2 && strcmp(argv[1], groups[i].name) == 0)
            groups[i].run();
    return EXIT_SUCCESS;
}
