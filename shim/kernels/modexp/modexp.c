/* Exponentiation over any kernel's arithmetic: fixed windows, or a public exponent bit by bit. */
#include "modexp.h"

#include <string.h>

#include "../limbs.h"
#include "../mxcsr.h"
#include "modmul.h"

struct work {
    struct modmul m;
    const struct modexp_task *task;
    unsigned window; /* its bits; a table has 2^window entries */
    size_t tables;
    char *power, *factor; /* a factor for each table, and then the tables */
};

/* Sizes the work, and returns the bytes of scratch that it needs. */
static size_t plan(struct work *w, const struct modexp_kernel *kernel,
                   const struct modexp_task *task)
{
    const size_t bits = task->exponent_bits;
    kernel->arithmetic(&w->m, task->limbs, task->job == MODEXP_PAIR ? 2 : 1);
    w->task = task;
    w->window = task->job == MODEXP_PUBLIC ? 0
                : bits <= 96               ? MIN_WINDOW
                : bits <= 512              ? 4
                                           : w->m.widest_window;
    w->tables = task->job == MODEXP_DOUBLE ? 2 : 1;
    const size_t numbers = 1 + w->tables * (1 + ((size_t)1 << w->window));
    return w->m.context_bytes + numbers * w->m.number_bytes;
}

static void *factor(const struct work *w, size_t table)
{
    return w->factor + table * w->m.number_bytes;
}

static void *entry(const struct work *w, size_t table, size_t index)
{
    return factor(w, w->tables + (table << w->window) + index);
}

/* Entry i is base^i. */
static void fill_table(const struct work *w, size_t table)
{
    const struct modmul *m = &w->m;
    const uint64_t *bases[2] = {w->task->term[table].base, w->task->term[1].base};
    m->enter(m, entry(w, table, 0), NULL);
    m->enter(m, entry(w, table, 1), bases);
    for (size_t i = 2; i < (size_t)1 << w->window; i++)
        if (i % 2)
            m->multiply(m, entry(w, table, i), entry(w, table, i / 2), entry(w, table, i / 2 + 1));
        else
            m->square(m, entry(w, table, i), entry(w, table, i / 2));
}

/* One window of each exponent. */
static void read_window(uint64_t wanted[2], const struct work *w, size_t start)
{
    const struct modexp_task *task = w->task;
    const size_t left = task->exponent_bits - start, limbs = (task->exponent_bits + 63) / 64;
    for (size_t i = 0; i < w->tables * w->m.moduli; i++)
        wanted[i] = limbs_bits_at(task->term[i].exponent, limbs, start,
                                  left < w->window ? left : w->window);
}

static void power_secret(const struct work *w)
{
    const struct modmul *m = &w->m;
    for (size_t table = 0; table < w->tables; table++)
        fill_table(w, table);

    const size_t top = (w->task->exponent_bits - 1) / w->window;
    for (size_t place = top + 1; place-- > 0;) {
        uint64_t wanted[2];
        read_window(wanted, w, place * w->window);
        if (m->step && w->window == MAX_WINDOW && place != top) {
            m->step(m, w->power, w->factor, entry(w, 0, 0), wanted);
            continue;
        }
        for (size_t bit = 0; bit < w->window; bit++) {
            if (place != top)
                m->square(m, w->power, w->power);
            /* Among the squares, it runs while the multiplier is busy. */
            if (bit < w->tables)
                m->look_up(m, factor(w, bit), entry(w, bit, 0), w->window, wanted + bit);
        }
        for (size_t table = 0; table < w->tables; table++)
            if (place == top && table == 0)
                memcpy(w->power, w->factor, m->number_bytes);
            else
                m->multiply(m, w->power, factor(w, table), w->power);
    }
    m->leave(m, w->task->term, w->power, NULL, w->factor);
}

/* Branches on the exponent, which this job's caller knows to be public. */
static void power_public_var(const struct work *w)
{
    const struct modmul *m = &w->m;
    const struct modexp_term *term = w->task->term;
    const uint64_t exponent = term->exponent[0] & UINT64_MAX >> (64 - w->task->exponent_bits);
    void *base = entry(w, 0, 0), *power = base;
    m->enter(m, base, exponent > 1 ? &term->base : NULL);
    for (int bit = (int)limb_top_bit(exponent) - 1; bit >= 0; bit--) {
        m->square(m, w->power, power);
        power = w->power;
        if (bit > 0 && (exponent >> bit & 1))
            m->multiply(m, power, base, power);
    }
    m->leave(m, term, power, exponent & 1 ? &term->base : NULL, w->factor);
}

static __attribute__((noinline)) void exponentiate(const struct work *w)
{
    w->m.prepare(&w->m, w->task->term, w->power);
    (w->task->job == MODEXP_PUBLIC ? power_public_var : power_secret)(w);
    if (w->m.finish)
        w->m.finish(&w->m);
}

bool modexp_takes(const struct modexp_kernel *kernel, enum modexp_job job, size_t limbs)
{
    struct modmul m;
    return limbs >= MODEXP_MIN_LIMBS && limbs <= MODEXP_MAX_LIMBS &&
           kernel->arithmetic(&m, limbs, job == MODEXP_PAIR ? 2 : 1);
}

size_t modexp_scratch_bytes(const struct modexp_kernel *kernel, const struct modexp_task *task)
{
    struct work w;
    return plan(&w, kernel, task) + MODMUL_ALIGNMENT - 1;
}

void modexp_run(const struct modexp_kernel *kernel, const struct modexp_task *task, void *scratch)
{
    struct work w;
    const size_t bytes = plan(&w, kernel, task);
    w.m.context = (char *)scratch + -(uintptr_t)scratch % MODMUL_ALIGNMENT;
    w.power = (char *)w.m.context + w.m.context_bytes;
    w.factor = w.power + w.m.number_bytes;
    memset(w.m.context, 0, bytes);
    uintptr_t deepest = UINTPTR_MAX;
    w.m.deepest = &deepest;
    const uint32_t mxcsr = mxcsr_steady();
    exponentiate(&w);
    mxcsr_restore(mxcsr);
    wipe_after_kernel(w.m.context, bytes, deepest);
}
