/* The exponentiation's part of the report. */
#include "hooks/family.h"
#include "hooks/modexp/modexp.h"
#include "options.h"

static const char *const job_names[MODEXP_JOBS] = {"pair", "single", "public", "double"};

/* Each run of served lengths, in bits. Returns whether there was one. */
static bool served_bits(struct text *out, const struct libcrypto *lib, enum modexp_job job,
                        bool json)
{
    bool any = false;
    for (size_t limbs = 1; limbs <= MODEXP_MAX_LIMBS; limbs++) {
        if (!modexp_serves(lib, job, limbs))
            continue;
        const size_t lowest = 64 * limbs - 63;
        while (modexp_serves(lib, job, limbs + 1))
            limbs++;
        text_add(out, json ? "%s[%zu,%zu]" : "%s %zu to %zu", any ? "," : "", lowest, 64 * limbs);
        any = true;
    }
    return any;
}

void modexp_json(struct text *out, const struct libcrypto *lib, const struct tally *tally)
{
    text_add(out, ",\"calls\":%llu", tally->counts[COUNT_MODEXP_PAIR]);
    for (int job = MODEXP_PAIR + 1; job < MODEXP_JOBS; job++)
        text_add(out, ",\"%s_calls\":%llu", job_names[job], tally->counts[COUNT_MODEXP_PAIR + job]);
    text_add(out, ",\"product_calls\":%llu", tally->counts[COUNT_PRODUCT_CALLS]);
    text_add(out, ",\"declined\":{\"size\":%llu,\"operands\":%llu,\"memory\":%llu},\"serves\":{",
             tally->counts[COUNT_DECLINED_SIZE], tally->counts[COUNT_DECLINED_OPERANDS],
             tally->counts[COUNT_DECLINED_MEMORY]);
    for (int job = 0; job < MODEXP_JOBS; job++) {
        text_add(out, "%s\"%s\":[", job ? "," : "", job_names[job]);
        served_bits(out, lib, job, true);
        text_add(out, "]");
    }
    text_add(out, "}");
}

void modexp_text(struct text *out, const struct libcrypto *lib, const struct tally *tally)
{
    if (option_is(OPTION_MODEXP, "off"))
        return;
    const struct kernel_use use = modexp_use(lib);
    text_add(out, "libshim: exponentiation %s: ", option_value(OPTION_MODEXP));
    if (!use.kernel) {
        text_add(out, "no kernel: %s\n", use.why_not);
        return;
    }
    text_add(out,
             "%llu calls, kernel %s; declined %llu for size, %llu for operands, %llu for memory\n",
             tally->counts[COUNT_MODEXP_PAIR], use.kernel, tally->counts[COUNT_DECLINED_SIZE],
             tally->counts[COUNT_DECLINED_OPERANDS], tally->counts[COUNT_DECLINED_MEMORY]);
    for (int job = 0; job < MODEXP_JOBS; job++) {
        text_add(out, "libshim:   %s: %llu calls; serves", job_names[job],
                 tally->counts[COUNT_MODEXP_PAIR + job]);
        text_add(out, "%s", served_bits(out, lib, job, false) ? " bits\n" : " no size here\n");
    }
    text_add(out, "libshim:   lone products: %llu calls\n", tally->counts[COUNT_PRODUCT_CALLS]);
}
