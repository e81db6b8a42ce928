/* The inverse's part of the report. */
#include "hooks/family.h"
#include "options.h"

void inverse_json(struct text *out, const struct libcrypto *lib, const struct tally *tally)
{
    (void)lib;
    text_add(out, ",\"calls\":%llu,\"remainder_calls\":%llu", tally->counts[COUNT_INVERSE_CALLS],
             tally->counts[COUNT_REMAINDER_CALLS]);
}

void inverse_text(struct text *out, const struct libcrypto *lib, const struct tally *tally)
{
    const struct kernel_use inverse = inverse_use(lib);
    if (inverse.kernel)
        text_add(out, "libshim: inverse %s: %llu inverses and GCDs, kernel %s; %llu remainders\n",
                 option_value(OPTION_INVERSE), tally->counts[COUNT_INVERSE_CALLS], inverse.kernel,
                 tally->counts[COUNT_REMAINDER_CALLS]);
    if (inverse.why_not)
        text_add(out, "libshim: inverse on: %s: %s\n", inverse.kernel ? "GCDs only" : "no kernel",
                 inverse.why_not);
}
