#include "hooks/modexp/call.h"

#include "kernels/limbs.h"
#include "kernels/wipe.h"
#include "report/count.h"

enum { MAX_EXPONENT_LIMBS = 2 * MODEXP_MAX_LIMBS };

bool modexp_wanted(const struct modexp_server *server, enum modexp_job job, size_t limbs)
{
    return modexp_takes(server->kernel, job, limbs) &&
           (server->forced || server->kernel->wins(job, limbs, server->features));
}

static bool fits(const BIGNUM *x, size_t limbs)
{
    return !x->neg && (size_t)x->top <= limbs;
}

/* libcrypto would work modulo the context's modulus, whatever the other argument says. */
static bool context_agrees(const struct montgomery *context, const BIGNUM *m)
{
    if (context->modulus.top != m->top || !fits(&context->radix_squared, m->top))
        return false;
    uint64_t difference = 0;
    for (int i = 0; i < m->top; i++)
        difference |= context->modulus.d[i] ^ m->d[i];
    return limb_zero_mask(difference);
}

/*
 * Errors, reductions and the quirks of zero exponents and overwritten moduli are left to libcrypto.
 * This branches on the modulus's parity, and on whether its length is true, as libcrypto does.
 */
static bool is_plain(const struct numbers *numbers, const struct modexp_operands *term,
                     size_t limbs)
{
    const BIGNUM *m = term->modulus;
    return !m->neg && (size_t)m->top == limbs && (m->d[0] & 1) && m->d[limbs - 1] &&
           fits(term->base, limbs) && fits(term->exponent, MAX_EXPONENT_LIMBS) &&
           term->exponent->top && numbers_can_store(term->result, limbs) && term->result != m &&
           (!term->mont_ctx || context_agrees(numbers_montgomery(numbers, term->mont_ctx), m));
}

/* When one half overwrites the other, the outcome depends on libcrypto's order of work. */
static bool overwrites(const struct modexp_operands *half, const struct modexp_operands *other)
{
    const BIGNUM *r = half->result;
    return r == other->result || r == other->base || r == other->exponent || r == other->modulus;
}

/* A secret exponent counts with all of its limbs, as in libcrypto. */
static size_t counted_bits(enum modexp_job job, const BIGNUM *exponent)
{
    const size_t bits = 64 * (size_t)exponent->top;
    return job == MODEXP_PUBLIC || job == MODEXP_DOUBLE
               ? bits - 63 + limb_top_bit(exponent->d[exponent->top - 1])
               : bits;
}

/* The most bits that count in any of the call's exponents, or 0 if a term is not plain. */
static SHIM_NOINLINE size_t examine(const struct numbers *numbers, enum modexp_job job,
                                    const struct modexp_operands *call, size_t terms)
{
    size_t most = 0;
    for (size_t i = 0; i < terms; i++) {
        if (!is_plain(numbers, &call[i], (size_t)call->modulus->top))
            return 0;
        const size_t bits = counted_bits(job, call[i].exponent);
        most = bits > most ? bits : most;
    }
    return most;
}

static int decline(enum counter reason)
{
    count_always(reason);
    return MODEXP_DECLINED;
}

int modexp_serve(const struct modexp_server *server, enum modexp_job job,
                 const struct modexp_operands *call)
{
    const struct numbers *numbers = &server->numbers;
    const size_t limbs = (size_t)call->modulus->top;
    if (!modexp_wanted(server, job, limbs))
        return decline(COUNT_DECLINED_SIZE);
    if (job == MODEXP_PAIR && (overwrites(&call[0], &call[1]) || overwrites(&call[1], &call[0])))
        return decline(COUNT_DECLINED_OPERANDS);

    const size_t terms = job == MODEXP_PAIR || job == MODEXP_DOUBLE ? 2 : 1;
    struct modexp_task task = {
        .job = job, .limbs = limbs, .exponent_bits = examine(numbers, job, call, terms)};
    wipe_after_call(NULL, 0, 0); /* it has read the moduli, and libcrypto may be called next */
    if (!task.exponent_bits)
        return decline(COUNT_DECLINED_OPERANDS);
    if (!server->forced && task.exponent_bits < 17 &&
        limbs < server->kernel->limbs_for_any_exponent)
        return decline(COUNT_DECLINED_SIZE);

    /* For each term, padded copies of the base, of the context's square, and of the exponent. */
    const size_t exponent_limbs = (task.exponent_bits + 63) / 64, each = 2 * limbs + exponent_limbs;
    int flags = 0;
    for (size_t i = 0; i < terms; i++)
        flags |= call[i].base->flags | call[i].exponent->flags | call[i].modulus->flags;
    struct room room;
    if (!numbers_open(numbers, &room,
                      terms * each * sizeof(uint64_t) + modexp_scratch_bytes(server->kernel, &task),
                      flags))
        return decline(COUNT_DECLINED_MEMORY);
    for (size_t i = 0; i < terms; i++) {
        uint64_t *base = room.limbs + i * each, *square = base + limbs, *exponent = square + limbs;
        numbers_load(base, call[i].base, limbs);
        numbers_load(exponent, call[i].exponent, exponent_limbs);
        if (call[i].mont_ctx)
            numbers_load(square, &numbers_montgomery(numbers, call[i].mont_ctx)->radix_squared,
                         limbs);
        task.term[i] = (struct modexp_term){base, base, exponent, call[i].modulus->d,
                                            call[i].mont_ctx ? square : NULL};
    }
    modexp_run(server->kernel, &task, room.limbs + terms * each);
    count_always(COUNT_MODEXP_PAIR + job);

    const int stored =
        numbers_store(numbers, call[0].result, task.term[0].result, limbs) &&
        (job != MODEXP_PAIR || numbers_store(numbers, call[1].result, task.term[1].result, limbs));
    numbers_close(numbers, &room, terms * each);
    return stored;
}
