#include "near_miss.h"

#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "report/message.h"

enum { LONGEST = 24, TWO_SLIPS_FROM = sizeof "SHIMINVERSE" - 1 };

/* The name in capitals and without underscores. Returns false if it is too long to be ours. */
static bool fold(char folded[LONGEST], const char *name, size_t length)
{
    if (length >= LONGEST)
        return false;
    for (size_t i = 0; i < length; i++)
        if (name[i] != '_')
            *folded++ = (char)(name[i] >= 'a' && name[i] <= 'z' ? name[i] - 'a' + 'A' : name[i]);
    *folded = '\0';
    return true;
}

/* A slip is a letter too many, too few or wrong, or two letters swapped. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are slips */
static bool within(const char *a, const char *b, int slips)
{
    while (*a && *a == *b)
        a++, b++;
    if (!*a && !*b)
        return true;
    if (slips-- == 0)
        return false;
    return (*a && within(a + 1, b, slips)) || (*b && within(a, b + 1, slips)) ||
           (*a && *b &&
            (within(a + 1, b + 1, slips) ||
             (a[0] == b[1] && a[1] == b[0] && within(a + 2, b + 2, slips))));
}

/* `typed` is the given name, folded. */
static bool is_near(const char *typed, const char *name)
{
    char meant[LONGEST] = "";
    return fold(meant, name, strlen(name)) &&
           within(typed, meant, strlen(meant) >= TWO_SLIPS_FROM ? 2 : 1);
}

/* Every process pays for this search. Two slips leave two of SHIM's letters among the first six. */
static bool starts_like_ours(const char *typed)
{
    const size_t length = strnlen(typed, 6);
    int found = 0;
    for (const char *letter = "SHIM"; *letter; letter++)
        found += memchr(typed, *letter, length) != NULL;
    return found >= 2;
}

void warn_of_near_misses(const char *const *names, size_t count)
{
    if (getauxval(AT_SECURE))
        return;
    for (char **entry = environ; entry && *entry; entry++) {
        const size_t length = (size_t)(strchrnul(*entry, '=') - *entry);
        char typed[LONGEST] = "";
        if (!fold(typed, *entry, length) || !starts_like_ours(typed))
            continue;
        for (size_t i = 0; i < count; i++) {
            const bool exact = length == strlen(names[i]) && memcmp(*entry, names[i], length) == 0;
            if (!exact && is_near(typed, names[i]))
                shim_warn("%.*s is not a variable of the shim's, and is ignored; did you mean %s?",
                          (int)length, *entry, names[i]);
        }
    }
}
