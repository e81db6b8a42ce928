#include "options.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "message.h"

#define MAX_VALUES 7

static const struct {
    const char *variable;
    const char *on_means;
    const char *values[MAX_VALUES]; /* the default first; NULL ends the list */
} table[OPTION_COUNT] = {
    [OPTION_BLINDING] = {"SHIM_BLINDING", "on", {"app", "on", "off"}},
    [OPTION_ADDSUB] = {"SHIM_ADDSUB", "auto", {"auto", "off", "avx512", "avx2", "sse42", "scalar"}},
    [OPTION_INVERSE] = {"SHIM_INVERSE", "on", {"off", "on"}},
    [OPTION_MODEXP] = {"SHIM_MODEXP", "auto", {"off", "auto", "avx512"}},
};

static const char *chosen[OPTION_COUNT];
static char *report;

struct text {
    const char *start;
    size_t length;
};

static struct text read_trimmed(const char *variable)
{
    static const char spaces[] = " \t\r\n\v\f";
    const char *start = secure_getenv(variable);
    if (!start)
        return (struct text){"", 0};
    start += strspn(start, spaces);
    size_t length = strlen(start);
    while (length && strchr(spaces, start[length - 1]))
        length--;
    return (struct text){start, length};
}

/* Folds case by hand, because strncasecmp follows the program's locale. */
static int spells(struct text text, const char *word)
{
    if (strlen(word) != text.length)
        return 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.start[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != word[i])
            return 0;
    }
    return 1;
}

static const char *switch_word(struct text text)
{
    static const char *const words[][2] = {
        {"off", "on"}, {"0", "1"}, {"no", "yes"}, {"false", "true"}};
    for (size_t i = 0; i < SHIM_COUNT_OF(words); i++)
        for (int on = 0; on < 2; on++)
            if (spells(text, words[i][on]))
                return words[0][on];
    return NULL;
}

static const char *parse(enum option option)
{
    const char *const *values = table[option].values;
    struct text text = read_trimmed(table[option].variable);
    if (!text.length)
        return values[0];
    const char *word = switch_word(text);
    if (word)
        return strcmp(word, "on") == 0 ? table[option].on_means : word;

    char known[128] = "";
    for (size_t i = 0; values[i]; i++) {
        if (spells(text, values[i]))
            return values[i];
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", values[i]);
    }
    shim_refuse("%s=%.*s: unknown value; use one of %s", table[option].variable,
                text.length < 100 ? (int)text.length : 100, text.start, known);
}

static char *parse_report(void)
{
    struct text text = read_trimmed("SHIM_REPORT");
    const char *word = switch_word(text);
    if (!text.length || (word && strcmp(word, "off") == 0))
        return NULL;
    char *value =
        word || spells(text, "stderr") ? strdup("stderr") : strndup(text.start, text.length);
    if (!value)
        shim_refuse("SHIM_REPORT: out of memory");
    return value;
}

void options_read(void)
{
    for (int option = 0; option < OPTION_COUNT; option++)
        chosen[option] = parse(option);
    report = parse_report();
}

const char *option_value(enum option option)
{
    return chosen[option];
}

int option_is(enum option option, const char *value)
{
    return strcmp(chosen[option], value) == 0;
}

void option_refuse(enum option option, const char *format, ...)
{
    char cause[800];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    shim_refuse("%s=%s: %s", table[option].variable, chosen[option], cause);
}

const char *option_report(void)
{
    return report;
}
