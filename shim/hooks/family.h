/*
 * What discovery and the report need from each family's hooks.
 *
 * name_attach runs once for each libcrypto, supported or not, and usually before that library's
 * own initialisers. It must leave no trace in it: above all no allocation through CRYPTO_malloc,
 * after which the program's CRYPTO_set_mem_functions would fail.
 *
 * name_json writes the family's own fields, each after a comma, and name_text its whole lines.
 */
#ifndef SHIM_HOOKS_FAMILY_H
#define SHIM_HOOKS_FAMILY_H

#include "families.h"
#include "libcrypto/library.h"
#include "report/tallies.h"
#include "report/text.h"

/* What a family does in one libcrypto. */
struct kernel_use {
    const char *kernel;  /* NULL if none runs */
    const char *why_not; /* then the reason, unless it was switched off */
};

#define FAMILY_HOOKS(NAME, name, ...)                                                              \
    void name##_attach(struct libcrypto *lib);                                                     \
    struct kernel_use name##_use(const struct libcrypto *lib);                                     \
    void name##_json(struct text *out, const struct libcrypto *lib, const struct tally *tally);    \
    void name##_text(struct text *out, const struct libcrypto *lib, const struct tally *tally);
FAMILIES(FAMILY_HOOKS)

#endif
