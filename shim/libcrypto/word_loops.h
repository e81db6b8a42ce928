/*
 * Finds bn_add_words and bn_sub_words, which libcrypto does not export.
 *
 * Only two of their many callers are read. That the others were compiled alike is inferred.
 */
#ifndef SHIM_LIBCRYPTO_WORD_LOOPS_H
#define SHIM_LIBCRYPTO_WORD_LOOPS_H

#include "libcrypto/library.h"

/* r = a + b or a - b over n limbs; returns the carry or borrow. n may be 0, with NULL pointers. */
typedef uint64_t word_loop(uint64_t *r, const uint64_t *a, const uint64_t *b, int n);

/*
 * Stores the adding loop and then the subtracting one, fit for redirect_install_leaves. Each is the
 * only function called by BN_uadd or BN_usub that is built like a carry loop. That caller keeps to
 * the ABI and passes these arguments, and the loop gives the known answers. Returns NULL, or why
 * they are out of reach. Corrects the library's label `link_time_optimised` where the code tells.
 */
const char *word_loops_find(struct libcrypto *lib, word_loop *loops[2]);

#endif
