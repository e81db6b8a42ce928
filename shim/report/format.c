#include "report/format.h"

#include "hooks/hooks.h"
#include "libcrypto/registry.h"
#include "options.h"

#define SCHEMA 1

static const char *const job_names[MODEXP_JOBS] = {"pair", "single", "public", "double"};

static const char *reach_name(const struct libcrypto *lib)
{
    static const char *const names[] = {
        [REACH_NONE] = "none", [REACH_EXTERNAL] = "external", [REACH_INTERNAL] = "internal"};
    return names[lib->reach];
}

/* The length of the UTF-8 sequence at s, or 0 if there is none. */
static int utf8_length(const unsigned char *s)
{
    if (s[0] < 0x80)
        return 1;
    int length = s[0] < 0xc2 || s[0] > 0xf4 ? 0 : s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    for (int i = 1; i < length; i++)
        if ((s[i] & 0xc0) != 0x80)
            return 0;
    int overlong = (s[0] == 0xe0 && s[1] < 0xa0) || (s[0] == 0xf0 && s[1] < 0x90);
    int no_character = (s[0] == 0xed && s[1] >= 0xa0) || (s[0] == 0xf4 && s[1] >= 0x90);
    return overlong || no_character ? 0 : length;
}

static void json_string(FILE *out, const char *key, const char *value)
{
    fprintf(out, "\"%s\":%s", key, value ? "\"" : "null");
    if (!value)
        return;
    for (const unsigned char *c = (const unsigned char *)value; *c;) {
        int length = utf8_length(c);
        if (!length || *c < 0x20 || *c == '"' || *c == '\\')
            fprintf(out, "\\u%04x", *c++);
        else
            c += fwrite(c, 1, length, out) ? length : 1;
    }
    fputc('"', out);
}

static void json_library(FILE *out, const struct libcrypto *lib)
{
    fputc('{', out);
    json_string(out, "path", lib->path);
    fputc(',', out);
    json_string(out, "version", lib->version);
    fprintf(out, ",\"reach\":\"%s\",", reach_name(lib));
    json_string(out, "limit", lib->limit);
    fprintf(out, ",\"link_time_optimised\":%s}", lib->link_time_optimised ? "true" : "false");
}

static void json_kernels(FILE *out)
{
    fputs(",\"kernels\":{", out);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        fprintf(out, "%s\"%s\":[", family ? "," : "", family_name(family));
        struct kernel_id kernel;
        for (size_t row = 0; (kernel = family_kernel(family, row)).name; row++) {
            fprintf(out, "%s{\"name\":\"%s\",\"runs\":%s,", row ? "," : "", kernel.name,
                    choice_obstacle(kernel) ? "false" : "true");
            json_string(out, "why_not", choice_obstacle(kernel));
            fputc('}', out);
        }
        fputc(']', out);
    }
    fputc('}', out);
}

/* Opens the family's object. */
static void json_use(FILE *out, enum family family, struct kernel_use use)
{
    fprintf(out, ",\"%s\":{\"mode\":\"%s\",\"kernel\":\"%s\",", family_name(family),
            option_value(option_of(family)), use.kernel ? use.kernel : "off");
    json_string(out, "why_not", use.why_not);
}

/* Each run of served lengths, in bits. Returns whether there was one. */
static bool served_bits(FILE *out, const struct libcrypto *lib, enum modexp_job job, bool json)
{
    bool any = false;
    for (size_t limbs = 1; limbs <= MODEXP_MAX_LIMBS; limbs++) {
        if (!modexp_serves(lib, job, limbs))
            continue;
        const size_t lowest = 64 * limbs - 63;
        while (modexp_serves(lib, job, limbs + 1))
            limbs++;
        fprintf(out, json ? "%s[%zu,%zu]" : "%s %zu to %zu", any ? "," : "", lowest, 64 * limbs);
        any = true;
    }
    return any;
}

static const char *addsub_kernel(const struct libcrypto *lib)
{
    const struct addsub_plan *plan = addsub_plan_in_use(lib);
    return plan ? plan->vector->name : "off";
}

/* The shortest operands that the vector kernel takes, from each kind of caller. */
static void json_addsub_plan(FILE *out, const struct libcrypto *lib)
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

static void json_modexp(FILE *out, const struct libcrypto *lib, const struct tally *tally)
{
    json_use(out, FAMILY_MODEXP, modexp_use(lib));
    fprintf(out, ",\"calls\":%llu", tally->counts[COUNT_MODEXP_PAIR]);
    for (int job = MODEXP_PAIR + 1; job < MODEXP_JOBS; job++)
        fprintf(out, ",\"%s_calls\":%llu", job_names[job], tally->counts[COUNT_MODEXP_PAIR + job]);
    fprintf(out, ",\"product_calls\":%llu", tally->counts[COUNT_PRODUCT_CALLS]);
    fprintf(out, ",\"declined\":{\"size\":%llu,\"operands\":%llu,\"memory\":%llu},\"serves\":{",
            tally->counts[COUNT_DECLINED_SIZE], tally->counts[COUNT_DECLINED_OPERANDS],
            tally->counts[COUNT_DECLINED_MEMORY]);
    for (int job = 0; job < MODEXP_JOBS; job++) {
        fprintf(out, "%s\"%s\":[", job ? "," : "", job_names[job]);
        served_bits(out, lib, job, true);
        fputc(']', out);
    }
    fputs("}}", out);
}

static void text_modexp(FILE *out, const struct libcrypto *lib, const struct tally *tally)
{
    const struct kernel_use use = modexp_use(lib);
    fprintf(out, "libshim: exponentiation %s: ", option_value(OPTION_MODEXP));
    if (!use.kernel) {
        fprintf(out, "no kernel: %s\n", use.why_not);
        return;
    }
    fprintf(out,
            "%llu calls, kernel %s; declined %llu for size, %llu for operands, %llu for memory\n",
            tally->counts[COUNT_MODEXP_PAIR], use.kernel, tally->counts[COUNT_DECLINED_SIZE],
            tally->counts[COUNT_DECLINED_OPERANDS], tally->counts[COUNT_DECLINED_MEMORY]);
    for (int job = 0; job < MODEXP_JOBS; job++) {
        fprintf(out, "libshim:   %s: %llu calls; serves", job_names[job],
                tally->counts[COUNT_MODEXP_PAIR + job]);
        fputs(served_bits(out, lib, job, false) ? " bits\n" : " no size here\n", out);
    }
    fprintf(out, "libshim:   lone products: %llu calls\n", tally->counts[COUNT_PRODUCT_CALLS]);
}

void report_as_json(FILE *out, const struct libcrypto *lib, const struct tally *tally)
{
    fprintf(out, "{\"schema\":%d,\"pid\":%d,\"libcrypto\":", SCHEMA, tally->pid);
    json_library(out, lib);
    fputs(",\"other_libcryptos\":[", out);
    const char *separator = "";
    for (size_t slot = 0; registry_at(slot); slot++)
        if (registry_at(slot) != lib) {
            fputs(separator, out);
            json_library(out, registry_at(slot));
            separator = ",";
        }
    fprintf(out, "],\"fips_provider\":%s", registry_saw(MODULE_FIPS) ? "true" : "false");

    fprintf(out, ",\"blinding\":{\"mode\":\"%s\",", option_value(OPTION_BLINDING));
    if (blinding_observed_by(lib))
        fprintf(out, "\"private_ops\":%llu,\"blinded_ops\":%llu,", tally->counts[COUNT_PRIVATE_OPS],
                tally->counts[COUNT_BLINDED_OPS]);
    else
        fputs("\"private_ops\":null,\"blinded_ops\":null,", out);
    json_string(out, "observed_by", blinding_observed_by(lib));

    fprintf(out, "},\"addsub\":{\"mode\":\"%s\",\"kernel\":\"%s\",\"word_loops\":%s,",
            option_value(OPTION_ADDSUB), addsub_kernel(lib), lib->word_loops ? "true" : "false");
    fprintf(out, "\"calls\":%llu,\"word_calls\":%llu", tally->counts[COUNT_ADDSUB_CALLS],
            tally->counts[COUNT_WORD_CALLS]);
    json_addsub_plan(out, lib);
    fputc('}', out);
    json_use(out, FAMILY_INVERSE, inverse_use(lib));
    fprintf(out, ",\"calls\":%llu,\"remainder_calls\":%llu}", tally->counts[COUNT_INVERSE_CALLS],
            tally->counts[COUNT_REMAINDER_CALLS]);
    json_modexp(out, lib, tally);
    fprintf(out, ",\"fast\":\"%s\"", option_value(OPTION_FAST));
    json_kernels(out);
    fputs("}\n", out);
}

void report_as_text(FILE *out, const struct libcrypto *lib, const struct tally *tally)
{
    for (size_t slot = 0; registry_at(slot); slot++) {
        const struct libcrypto *each = registry_at(slot);
        fprintf(out, "libshim: pid %d, %s (%s), reach %s%s%s\n", tally->pid, each->path,
                each->version, reach_name(each), each->limit ? ": " : "",
                each->limit ? each->limit : "");
    }
    if (registry_saw(MODULE_FIPS))
        fputs("libshim: the FIPS provider has its own arithmetic and was left untouched\n", out);
    if (blinding_observed_by(lib))
        fprintf(out, "libshim: blinding %s: %llu of %llu private-key operations blinded\n",
                option_value(OPTION_BLINDING), tally->counts[COUNT_BLINDED_OPS],
                tally->counts[COUNT_PRIVATE_OPS]);
    fprintf(out, "libshim: add/sub %s: kernel %s, %llu BN calls, %llu word-loop calls\n",
            option_value(OPTION_ADDSUB), addsub_kernel(lib), tally->counts[COUNT_ADDSUB_CALLS],
            tally->counts[COUNT_WORD_CALLS]);
    const struct kernel_use inverse = inverse_use(lib);
    if (inverse.kernel)
        fprintf(out, "libshim: inverse %s: %llu inverses and GCDs, kernel %s; %llu remainders\n",
                option_value(OPTION_INVERSE), tally->counts[COUNT_INVERSE_CALLS], inverse.kernel,
                tally->counts[COUNT_REMAINDER_CALLS]);
    if (inverse.why_not)
        fprintf(out, "libshim: inverse on: %s: %s\n", inverse.kernel ? "GCDs only" : "no kernel",
                inverse.why_not);
    if (!option_is(OPTION_MODEXP, "off"))
        text_modexp(out, lib, tally);
}
