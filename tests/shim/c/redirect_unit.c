/* Redirects functions of this program, to see what redirect_install does to their bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libcrypto/redirect.h"
#include "self_object.h"

#define REQUIRE(holds)                                                                             \
    if (!(holds))                                                                                  \
    return printf("failed: %s\n", #holds), 1

#define FUNCTION(name, body)                                                                       \
    long name(long);                                                                               \
    __asm__(".text\n.globl " #name "\n" #name ": .cfi_startproc\n" body "\n.cfi_endproc")

FUNCTION(padded, "endbr64; mov %rdi, %rax; add $1, %rax; ret");
FUNCTION(branching, "test %edi, %edi; je 1f; mov $7, %eax; ret; 1: mov $9, %eax; ret");
FUNCTION(calling, "push %rbx; call tiny; pop %rbx; ret");
FUNCTION(relative, "cmpl $0x10, five(%rip); setl %al; movzbl %al, %eax; ret; five: .long 5");
FUNCTION(unknown, "jrcxz 1f; mov $1, %eax; 1: ret");
FUNCTION(forwarding, "mov %rdi, %rax; mov %rax, %rcx; jmp *%rcx");
FUNCTION(switching, "lea five(%rip), %rcx; add %rcx, %rax; jmp *%rax");
FUNCTION(looping, "xor %eax, %eax; 1: dec %edi; jnz 1b; ret");
FUNCTION(stopped, "push %rbp; int3; nop; nop; nop; pop %rbp; ret");
FUNCTION(tiny, "xor %eax, %eax; ret");

/* The first of 40 functions of six bytes, two bytes before a page's end. */
long straddling(long);
__asm__(".text; .balign 4096; .skip 4094; .globl straddling; straddling:\n"
        ".rept 40; .cfi_startproc; mov $3, %eax; ret; .cfi_endproc; .endr");

static int is_writable(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4400], *rest = line;
    while (maps && fgets(line, sizeof line, maps))
        if ((uintptr_t)address < strtoul(strchr(line, '-') + 1, &rest, 16))
            break;
    if (!maps || fclose(maps))
        abort();
    return rest[2] == 'w';
}

static long (*originals[2])(long);

static long replacement(long x)
{
    long (**original)(long) = redirect_context;
    return 1000 + (*original)(x);
}

int main(void)
{
    struct libcrypto *self = self_as_library();
    void *unused = NULL;
    struct redirect redirects[] = {
        {padded, replacement, (void **)&originals[0], CONTEXT_THREAD, &originals[0]},
        {branching, replacement, (void **)&originals[1], CONTEXT_THREAD, &originals[1]},
        {NULL, replacement, &unused, CONTEXT_NONE, NULL},
    };

    /* One unfit target, and none of the set is written. */
    void *unfit[] = {NULL, unknown, tiny, looping};
    for (size_t i = 0; i < SHIM_COUNT_OF(unfit); i++) {
        redirects[2].target = unfit[i];
        REQUIRE(redirect_install_leaves(self, redirects, 3) != NULL);
        REQUIRE(padded(1) == 2 && branching(0) == 9 && !originals[0]);
    }

    /* A breakpoint under the jump rules it out even if no original is wanted. */
    const struct redirect over_breakpoint = {.target = stopped, .replacement = replacement};
    REQUIRE(strstr(redirect_install_leaves(self, &over_breakpoint, 1), "breakpoint"));

    REQUIRE(redirect_install_leaves(self, redirects, 2) == NULL);
    REQUIRE(padded(1) == 1002 && branching(1) == 1007 && branching(0) == 1009);
    REQUIRE(memcmp((void *)padded, "\xf3\x0f\x1e\xfa\xe9", 5) == 0);
    REQUIRE(memcmp((void *)originals[1], "\xf3\x0f\x1e\xfa", 4) == 0);
    REQUIRE(!is_writable(padded) && !is_writable(originals[0]));

    /* A moved call or load still finds what it named. A failed set spoils no other in its batch. */
    struct redirect_batch batch;
    redirects[0].target = calling;
    redirects[1].target = relative;
    redirect_begin(&batch);
    const int as_expected = !redirect_install_leaves(self, redirects, 1) && calling(7) == 1000 &&
                            redirect_install_leaves(self, redirects + 1, 2) && relative(0) == 1 &&
                            !redirect_install_leaves(self, redirects + 1, 1) &&
                            is_writable(calling);
    redirect_end(&batch);
    REQUIRE(as_expected && calling(7) == 1000 && relative(0) == 1001);
    REQUIRE((uintptr_t)originals[0] / 4096 == (uintptr_t)originals[1] / 4096);
    REQUIRE(!is_writable(calling) && !is_writable(originals[0]));

    /* Both pages under a jump are opened and sealed, and stubs go on to a second page. */
    redirect_begin(&batch);
    int installed = 0;
    for (size_t i = 0; i < 40; i++) {
        redirects[0].target = (char *)straddling + 6 * i;
        installed += !redirect_install_leaves(self, redirects, 1);
    }
    redirect_end(&batch);
    REQUIRE(installed == 40 && straddling(0) == 1003);
    REQUIRE(!is_writable(straddling) && !is_writable(redirects[0].target));
    REQUIRE(!is_writable(originals[0]));

    /* A jump through an argument leads to unknown code, but a switch's does not. */
    redirects[0].target = switching;
    REQUIRE(redirect_install(self, redirects, 1) != NULL);
    redirects[0].target = forwarding;
    REQUIRE(redirect_install(self, redirects, 1) == NULL);
    REQUIRE(forwarding((long)tiny) == 1000);
    puts("passed");
    return 0;
}
