#include "describe.h"

#include "hooks/blinding/blinding.h"
#include "hooks/choice.h"
#include "hooks/family.h"
#include "libcrypto/registry.h"
#include "options.h"
#include "report/count.h"
#include "report/live.h"
#include "report/origin.h"
#include "version.h"

#define SCHEMA 1

#define SECTION(NAME, name, ...) {name##_use, name##_json, name##_text},
static const struct {
    struct kernel_use (*use)(const struct libcrypto *lib);
    void (*json)(struct text *out, const struct libcrypto *lib, const struct tally *tally);
    void (*text)(struct text *out, const struct libcrypto *lib, const struct tally *tally);
} sections[FAMILY_COUNT] = {FAMILIES(SECTION)};

/* The library that the report is about: the first that we work in, or else the first. */
static const struct libcrypto *subject(void)
{
    for (size_t slot = 0; registry_at(slot); slot++)
        if (registry_at(slot)->supported)
            return registry_at(slot);
    return registry_at(0);
}

static const char *reach_name(const struct libcrypto *lib)
{
    static const char *const names[] = {
        [REACH_NONE] = "none", [REACH_EXTERNAL] = "external", [REACH_INTERNAL] = "internal"};
    return names[lib->reach];
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void json_library(struct text *out, const struct libcrypto *lib)
{
    text_add(out, "{");
    json_string(out, "path", lib->path);
    text_add(out, ",");
    json_string(out, "version", lib->version);
    text_add(out, ",\"reach\":\"%s\",", reach_name(lib));
    json_string(out, "limit", lib->limit);
    text_add(out, ",\"link_time_optimised\":%s}", truth(lib->link_time_optimised));
}

static void json_kernels(struct text *out)
{
    text_add(out, ",\"kernels\":{");
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        text_add(out, "%s\"%s\":[", family ? "," : "", family_name(family));
        struct kernel_id kernel;
        for (size_t row = 0; (kernel = family_kernel(family, row)).name; row++) {
            text_add(out, "%s{\"name\":\"%s\",\"runs\":%s,", row ? "," : "", kernel.name,
                     truth(!choice_obstacle(kernel)));
            json_string(out, "why_not", choice_obstacle(kernel));
            text_add(out, "}");
        }
        text_add(out, "]");
    }
    text_add(out, "}");
}

static void json_family(struct text *out, enum family family, const struct libcrypto *lib,
                        const struct tally *tally)
{
    const struct kernel_use use = sections[family].use(lib);
    text_add(out, ",\"%s\":{\"mode\":\"%s\",\"kernel\":\"%s\",", family_name(family),
             option_value(option_of(family)), use.kernel ? use.kernel : "off");
    json_string(out, "why_not", use.why_not);
    sections[family].json(out, lib, tally);
    text_add(out, "}");
}

void describe_as_json(struct text *out, const struct tally *tally, enum occasion occasion)
{
    const struct libcrypto *lib = subject();
    text_add(out, "{\"schema\":%d,\"pid\":%d,", SCHEMA, tally->pid);
    json_string(out, "program", origin_program());
    text_add(out, ",\"version\":\"" SHIM_VERSION "\",\"time\":\"");
    text_add_time(out, time(NULL));
    text_add(out, "\",\"written_at\":\"%s\",\"libcrypto\":",
             occasion == AT_SANDBOX ? "sandbox" : "exit");
    json_library(out, lib);
    text_add(out, ",\"other_libcryptos\":[");
    const char *separator = "";
    for (size_t slot = 0; registry_at(slot); slot++)
        if (registry_at(slot) != lib) {
            text_add(out, "%s", separator);
            json_library(out, registry_at(slot));
            separator = ",";
        }
    text_add(out, "],\"fips_provider\":%s", truth(registry_saw(MODULE_FIPS)));

    text_add(out, ",\"blinding\":{\"mode\":\"%s\",", option_value(OPTION_BLINDING));
    if (blinding_observed_by(lib))
        text_add(out, "\"private_ops\":%llu,\"blinded_ops\":%llu,",
                 tally->counts[COUNT_PRIVATE_OPS], tally->counts[COUNT_BLINDED_OPS]);
    else
        text_add(out, "\"private_ops\":null,\"blinded_ops\":null,");
    json_string(out, "observed_by", blinding_observed_by(lib));
    text_add(out, "}");

    for (enum family family = 0; family < FAMILY_COUNT; family++)
        json_family(out, family, lib, tally);
    text_add(out, ",\"fast\":\"%s\"", option_value(OPTION_FAST));
    json_kernels(out);
    text_add(out, "}\n");
}

void describe_as_text(struct text *out, const struct tally *tally, enum occasion occasion)
{
    const struct libcrypto *lib = subject();
    text_add(out, "libshim: version " SHIM_VERSION " in %s, at ", origin_program());
    text_add_time(out, time(NULL));
    text_add(out, "%s\n",
             occasion == AT_SANDBOX ? ", as it enters a sandbox that hides later calls" : "");
    for (size_t slot = 0; registry_at(slot); slot++) {
        const struct libcrypto *each = registry_at(slot);
        text_add(out, "libshim: pid %d, %s (%s), reach %s%s%s\n", tally->pid, each->path,
                 each->version, reach_name(each), each->limit ? ": " : "",
                 each->limit ? each->limit : "");
    }
    if (registry_saw(MODULE_FIPS))
        text_add(out, "libshim: the FIPS provider has its own arithmetic and was left untouched\n");
    if (blinding_observed_by(lib))
        text_add(out, "libshim: blinding %s: %llu of %llu private-key operations blinded\n",
                 option_value(OPTION_BLINDING), tally->counts[COUNT_BLINDED_OPS],
                 tally->counts[COUNT_PRIVATE_OPS]);
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        sections[family].text(out, lib, tally);
}

void describe_live(void)
{
    const struct libcrypto *lib = subject();
    if (!lib || !lib->attached)
        return;
#define FAMILY_FACTS(NAME, name, ...)                                                              \
    {#name ".mode", option_value(OPTION_##NAME)}, {#name ".kernel", name##_use(lib).kernel},       \
        {#name ".why_not", name##_use(lib).why_not},
    const struct fact facts[] = {{"libcrypto.version", lib->version},
                                 {"libcrypto.reach", reach_name(lib)},
                                 {"libcrypto.limit", lib->limit},
                                 {"libcrypto.link_time_optimised", truth(lib->link_time_optimised)},
                                 {"fips_provider", truth(registry_saw(MODULE_FIPS))},
                                 {"reporting", truth(shim_counting)},
                                 {"fast", option_value(OPTION_FAST)},
                                 {"blinding.mode", option_value(OPTION_BLINDING)},
                                 {"blinding.observed_by", blinding_observed_by(lib)},
                                 {"addsub.word_loops", truth(lib->word_loops)},
                                 FAMILIES(FAMILY_FACTS)};
    _Static_assert(SHIM_COUNT_OF(facts) <= LIVE_FACTS, "they fit");
    live_publish(lib->object.dynamic, facts, SHIM_COUNT_OF(facts));
}
