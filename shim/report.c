#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counters.h"
#include "hooks/hooks.h"
#include "libcrypto/registry.h"
#include "message.h"
#include "options.h"

#define SCHEMA 1

static char *path; /* absolute, in case the program changes directory; NULL for standard error */

static int open_for_append(const char *name)
{
    return open(name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
}

void report_start(void)
{
    const char *name = option_report();
    if (!name)
        return;
    counters_start();
    if (strcmp(name, "stderr") == 0)
        return;
    int fd = open_for_append(name);
    if (fd >= 0)
        path = name[0] == '/' ? strdup(name) : realpath(name, NULL);
    if (!path)
        shim_refuse("SHIM_REPORT=%s: %s; name a writable file, or stderr", name, strerror(errno));
    close(fd);
}

static unsigned long long total(enum counter counter)
{
    return atomic_load(&shim_counters[counter]);
}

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
    fputc('}', out);
}

static void as_json(FILE *out, const struct libcrypto *lib)
{
    fprintf(out, "{\"schema\":%d,\"pid\":%d,\"libcrypto\":", SCHEMA, getpid());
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
        fprintf(out, "\"private_ops\":%llu,\"blinded_ops\":%llu,", total(COUNT_PRIVATE_OPS),
                total(COUNT_BLINDED_OPS));
    else
        fputs("\"private_ops\":null,\"blinded_ops\":null,", out);
    json_string(out, "observed_by", blinding_observed_by(lib));

    fprintf(out, "},\"addsub\":{\"mode\":\"%s\",\"kernel\":\"%s\",\"word_loops\":%s,",
            option_value(OPTION_ADDSUB), addsub_kernel_in_use(lib),
            lib->word_loops ? "true" : "false");
    fprintf(out, "\"calls\":%llu,\"word_calls\":%llu}", total(COUNT_ADDSUB_CALLS),
            total(COUNT_WORD_CALLS));
    fprintf(out, ",\"inverse\":{\"mode\":\"%s\",\"calls\":%llu}", option_value(OPTION_INVERSE),
            total(COUNT_INVERSE_CALLS));
    fprintf(out, ",\"modexp\":{\"mode\":\"%s\",\"calls\":%llu}", option_value(OPTION_MODEXP),
            total(COUNT_MODEXP_CALLS));
    fputs("}\n", out);
}

static void as_text(FILE *out, const struct libcrypto *lib)
{
    for (size_t slot = 0; registry_at(slot); slot++) {
        const struct libcrypto *each = registry_at(slot);
        fprintf(out, "libshim: pid %d, %s (%s), reach %s%s%s\n", getpid(), each->path,
                each->version, reach_name(each), each->limit ? ": " : "",
                each->limit ? each->limit : "");
    }
    if (registry_saw(MODULE_FIPS))
        fputs("libshim: the FIPS provider has its own arithmetic and was left untouched\n", out);
    if (blinding_observed_by(lib))
        fprintf(out, "libshim: blinding %s: %llu of %llu private-key operations blinded\n",
                option_value(OPTION_BLINDING), total(COUNT_BLINDED_OPS), total(COUNT_PRIVATE_OPS));
    fprintf(out, "libshim: add/sub %s: kernel %s, %llu BN calls, %llu word-loop calls\n",
            option_value(OPTION_ADDSUB), addsub_kernel_in_use(lib), total(COUNT_ADDSUB_CALLS),
            total(COUNT_WORD_CALLS));
    if (!option_is(OPTION_INVERSE, "off"))
        fprintf(out, "libshim: inverse on: %llu inverses and GCDs\n", total(COUNT_INVERSE_CALLS));
    if (!option_is(OPTION_MODEXP, "off"))
        fprintf(out, "libshim: exponentiation %s: %llu calls\n", option_value(OPTION_MODEXP),
                total(COUNT_MODEXP_CALLS));
}

/* The library that the report is about: the first that we work in, or else the first. */
static const struct libcrypto *subject(void)
{
    for (size_t slot = 0; registry_at(slot); slot++)
        if (registry_at(slot)->supported)
            return registry_at(slot);
    return registry_at(0);
}

void report_write(void)
{
    if (!shim_counting || !subject())
        return;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    (path ? as_json : as_text)(out, subject());
    fclose(out);

    /* One write, so that lines from several processes never mix. */
    int fd = path ? open_for_append(path) : STDERR_FILENO;
    if ((fd < 0 || write(fd, text, length) != (ssize_t)length) && path) {
        shim_warn("SHIM_REPORT=%s: %s; the report follows", path, strerror(errno));
        dprintf(STDERR_FILENO, "%s", text);
    }
    if (path && fd >= 0)
        close(fd);
    free(text);
}
