/* Add/sub's part of the report. */
#include "hooks/addsub/addsub.h"
#include "hooks/family.h"
#include "options.h"

/* The shortest operands that the vector kernel takes, from each kind of caller. */
static void json_plan(FILE *out, const struct libcrypto *lib)
{
    static const char *const callers[] = {"bignum", "in_place", "words"};
    const struct addsub_plan *plan = addsub_plan_in_use(lib);
    const size_t from[] = {plan ? plan->bignum_from : SIZE_MAX,
                           plan ? plan->in_place_from : SIZE_MAX,
                           plan && lib->word_loops ? plan->words_from : SIZE_MAX};
    fputs(",\"vector_from_bits\":{", out);
    for (size_t i = 0; i < SHIM_COUNT_OF(callers); i++) {
        fprintf(out, "%s\"%s\":", i ? "," : "", callers[i]);
        if (from[i] == SIZE_MAX)
            fputs("null", out);
        else
            fprintf(out, "%zu", from[i] ? 64 * from[i] - 63 : 1);
    }
    fputc('}', out);
}

void addsub_json(FILE *out, const struct libcrypto *lib, const struct tally *tally)
{
    fprintf(out, ",\"word_loops\":%s,\"calls\":%llu,\"word_calls\":%llu",
            lib->word_loops ? "true" : "false", tally->counts[COUNT_ADDSUB_CALLS],
            tally->counts[COUNT_WORD_CALLS]);
    json_plan(out, lib);
}

void addsub_text(FILE *out, const struct libcrypto *lib, const struct tally *tally)
{
    const char *kernel = addsub_use(lib).kernel;
    fprintf(out, "libshim: add/sub %s: kernel %s, %llu BN calls, %llu word-loop calls\n",
            option_value(OPTION_ADDSUB), kernel ? kernel : "off", tally->counts[COUNT_ADDSUB_CALLS],
            tally->counts[COUNT_WORD_CALLS]);
}
