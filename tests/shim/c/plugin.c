/* A library that uses whichever libcrypto it is linked against. */
#include <stdio.h>

/* Declared here because the headers of several versions can't all be at hand. */
void *BN_new(void);
int BN_set_word(void *n, unsigned long word);
int BN_add(void *r, const void *a, const void *b);

/* A tail call, so that the return address says nothing of the caller. */
__attribute__((noinline)) int plugin_add(void *r, const void *a, const void *b)
{
    return BN_add(r, a, b);
}

/* Adds into a fresh number, which makes the library allocate. */
int plugin_work(void)
{
    void *a = BN_new(), *r = BN_new();
    BN_set_word(a, 21);
    return plugin_add(r, a, a);
}

#ifdef EARLY
__attribute__((constructor)) static void early(void)
{
    printf("early %d\n", plugin_work());
}
#endif
