/* Redirects functions of this program, to see what redirect_install does to their bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libcrypto/redirect.h"

#define REQUIRE(holds)                                                                             \
    if (!(holds))                                                                                  \
    return printf("failed: %s\n", #holds), 1

#define FUNCTION(name, body)                                                                       \
    long name(long);                                                                               \
    __asm__(".text\n.globl " #name "\n" #name ": .cfi_startproc\n" body "\n.cfi_endproc")

FUNCTION(padded, "endbr64; mov %rdi, %rax; add $1, %rax; ret");
FUNCTION(branching, "test %edi, %edi; je 1f; mov $7, %eax; ret; 1: mov $9, %eax; ret");
FUNCTION(relative, "lea relative(%rip), %rax; ret");
FUNCTION(tiny, "xor %eax, %eax; ret");

static long (*originals[2])(long);

static long replacement(long x)
{
    long (**original)(long) = redirect_context;
    return 1000 + (*original)(x);
}

static int first_object(struct dl_phdr_info *info, size_t size, void *object)
{
    (void)size;
    *(struct object *)object = object_from(info);
    return 1;
}

int main(void)
{
    static struct libcrypto self;
    dl_iterate_phdr(first_object, &self.object);
    void *unused = NULL;
    struct redirect redirects[] = {
        {padded, replacement, (void **)&originals[0], CONTEXT_THREAD, &originals[0]},
        {branching, replacement, (void **)&originals[1], CONTEXT_THREAD, &originals[1]},
        {NULL, replacement, &unused, CONTEXT_NONE, NULL},
    };

    /* One unfit target, and none of the set is written. */
    void *unfit[] = {NULL, relative, tiny, (char *)padded + 4};
    for (size_t i = 0; i < SHIM_COUNT_OF(unfit); i++) {
        redirects[2].target = unfit[i];
        REQUIRE(redirect_install(&self, redirects, 3) != NULL);
        REQUIRE(padded(1) == 2 && branching(0) == 9 && !originals[0]);
    }

    REQUIRE(redirect_install(&self, redirects, 2) == NULL);
    REQUIRE(padded(1) == 1002 && branching(1) == 1007 && branching(0) == 1009);
    REQUIRE(memcmp((void *)padded, "\xf3\x0f\x1e\xfa\xe9", 5) == 0);
    REQUIRE(memcmp((void *)originals[1], "\xf3\x0f\x1e\xfa", 4) == 0);
    puts("passed");
    return 0;
}
