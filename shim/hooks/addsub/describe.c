/* Add/sub's part of the report. */
#include "hooks/addsub/addsub.h"
#include "hooks/family.h"
#include "options.h"

/* The shortest operands that the vector kernel takes, from each kind of caller. */
static void json_plan(struct text *out, const struct libcrypto *lib)
{
    static const char *const callers[] = {"bignum", "in_place", "words"};
    const struct addsub_plan *plan = addsub_plan_in_use(lib);
    const size_t from[] = {plan ? plan->bignum_from : SIZE_MAX,
                           plan ? plan->in_place_from : SIZE_MAX,
                           plan && lib->word_loops ? plan->words_from : SIZE_MAX};
    text_add(out, ",\"vector_from_bits\":{");
    for (size_t i = 0; i < SHIM_COUNT_OF(callers); i++) {
        text_add(out, "%s\"%s\":", i ? "," : "", callers[i]);
        if (from[i] == SIZE_MAX)
            text_add(out, "null");
        else
            text_add(out, "%zu", from[i] ? 64 * from[i] - 63 : 1);
    }
    text_add(out, "}");
}

void addsub_json(struct text *out, const struct libcrypto *lib, const struct tally *tally)
{
    text_add(out, ",\"word_loops\":%s,\"calls\":%llu,\"word_calls\":%llu",
             lib->word_loops ? "true" : "false", tally->counts[COUNT_ADDSUB_CALLS],
             tally->counts[COUNT_WORD_CALLS]);
    json_plan(out, lib);
}

void addsub_text(struct text *out, const struct libcrypto *lib, const struct tally *tally)
{
    const char *kernel = addsub_use(lib).kernel;
    text_add(out, "libshim: add/sub %s: kernel %s, %llu BN calls, %llu word-loop calls\n",
             option_value(OPTION_ADDSUB), kernel ? kernel : "off",
             tally->counts[COUNT_ADDSUB_CALLS], tally->counts[COUNT_WORD_CALLS]);
}
