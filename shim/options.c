#include "options.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "near_miss.h"
#include "report/message.h"

#define NO_FAMILY FAMILY_COUNT

#define FAMILY_ROW(NAME, name, on, by_default)                                                     \
    {"SHIM_" #NAME, {(by_default) ? (on) : "off", (by_default) ? "off" : (on)}, on, FAMILY_##NAME},

static const struct {
    const char *variable;
    const char *words[4]; /* its values besides kernels' names, the default first; NULL ends them */
    const char *on_means;
    enum family family; /* whose kernels it can name */
} table[OPTION_COUNT] = {{"SHIM_FAST", {"off", "on"}, "on", NO_FAMILY},
                         {"SHIM_BLINDING", {"app", "on", "off"}, "on", NO_FAMILY},
                         FAMILIES(FAMILY_ROW)};

static const char *chosen[OPTION_COUNT];
static int given[OPTION_COUNT];
static const char *report;

struct span {
    const char *start;
    size_t length;
};

static struct span read_trimmed(const char *variable)
{
    static const char spaces[] = " \t\r\n\v\f";
    const char *start = secure_getenv(variable);
    if (!start)
        return (struct span){"", 0};
    start += strspn(start, spaces);
    size_t length = strlen(start);
    while (length && strchr(spaces, start[length - 1]))
        length--;
    return (struct span){start, length};
}

/* Folds case by hand, because strncasecmp follows the program's locale. */
static int spells(struct span text, const char *word)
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

static const char *switch_word(struct span text)
{
    static const char *const words[][2] = {
        {"off", "on"}, {"0", "1"}, {"no", "yes"}, {"false", "true"}};
    for (size_t i = 0; i < SHIM_COUNT_OF(words); i++)
        for (int on = 0; on < 2; on++)
            if (spells(text, words[i][on]))
                return words[0][on];
    return NULL;
}

/* The option's words and then its kernels, one for each index; NULL after the last. */
static const char *value_at(enum option option, size_t index)
{
    const char *const *word = table[option].words;
    for (; *word; word++)
        if (index-- == 0)
            return *word;
    return table[option].family == NO_FAMILY ? NULL
                                             : family_kernel(table[option].family, index).name;
}

static const char *parse(enum option option)
{
    struct span text = read_trimmed(table[option].variable);
    given[option] = text.length != 0;
    if (!given[option])
        return table[option].family != NO_FAMILY && option_is(OPTION_FAST, "on")
                   ? table[option].on_means
                   : table[option].words[0];
    const char *word = switch_word(text);
    if (word)
        return strcmp(word, "on") == 0 ? table[option].on_means : word;

    char known[256] = "";
    const char *value;
    for (size_t i = 0; (value = value_at(option, i)); i++) {
        if (spells(text, value))
            return value;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", value);
    }
    shim_refuse("%s=%.*s: unknown value; use one of %s", table[option].variable,
                text.length < 100 ? (int)text.length : 100, text.start, known);
}

int option_report_is_set(void)
{
    struct span text = read_trimmed("SHIM_REPORT");
    const char *word = switch_word(text);
    return text.length && !(word && strcmp(word, "off") == 0);
}

static const char *parse_report(void)
{
    if (!option_report_is_set())
        return NULL;
    struct span text = read_trimmed("SHIM_REPORT");
    if (switch_word(text) || spells(text, "stderr") || spells(text, "-"))
        return "stderr";
    const char *path = strndup(text.start, text.length);
    if (!path)
        shim_warn("SHIM_REPORT: out of memory; there will be no report");
    return path;
}

void options_read(void)
{
    const char *variables[OPTION_COUNT + 1] = {[OPTION_COUNT] = "SHIM_REPORT"};
    for (int option = 0; option < OPTION_COUNT; option++) {
        chosen[option] = parse(option);
        variables[option] = table[option].variable;
    }
    report = parse_report();
    warn_of_near_misses(variables, SHIM_COUNT_OF(variables));
}

const char *option_value(enum option option)
{
    return chosen[option];
}

int option_is(enum option option, const char *value)
{
    return strcmp(chosen[option], value) == 0;
}

int option_given(enum option option)
{
    return given[option];
}

enum option option_of(enum family family)
{
    enum option option = 0;
    while (table[option].family != family)
        option++;
    return option;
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
