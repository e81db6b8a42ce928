/*
 * The functions of libcrypto that the shim exports. They serve the registry's primary library.
 *
 * Any other function of such a name may have any signature. So each export starts in assembly, and
 * passes on a call that it does not serve with the registers and the stack as they came. Only %r11
 * changes, which the ABI leaves to the loader's own stubs.
 */
#include <errno.h>

#include "discover.h"
#include "hooks/addsub/addsub.h"
#include "hooks/blinding/blinding.h"
#include "kernels/wipe.h"
#include "libcrypto/hooked.h"
#include "libcrypto/registry.h"

#define FROM_ASSEMBLY __attribute__((used, visibility("hidden")))
#if defined(__CET__) && __CET__ & 1
#define NO_LANDING_PAD __attribute__((nocf_check))
#else
#define NO_LANDING_PAD
#endif

static int turn_blinding_on(RSA *rsa, void *ctx)
{
    return blinding_turn_on(registry_primary(), rsa, ctx);
}

static void turn_blinding_off(RSA *rsa)
{
    blinding_turn_off(registry_primary(), rsa);
}

/* Without us the name would be undefined. */
static int fail(void)
{
    return 0;
}

static void *find_definition(size_t name, const void *caller)
{
    void *definition = hooked_settled(name);
    if (definition)
        return definition;
    definition = hooked_global(name);
    if (!definition || !hooked_is_defined(name))
        discover(NULL); /* a call may be the first that we hear of a library */
    return definition ? definition : hooked_local(name, caller);
}

FROM_ASSEMBLY void *exports_choose(size_t name, const void *caller);
void *exports_choose(size_t name, const void *caller)
{
    wipe_after_call(NULL, 0, 0); /* or the loader might save the caller's registers once more */
    const int saved = errno;
    void *definition = find_definition(name, caller);
    errno = saved;
    if (!definition)
        return fail;
    const struct libcrypto *lib = registry_primary();
    if (!lib || !lib->attached || !lib->supported ||
        !object_segment_at(&lib->object, PT_LOAD, definition))
        return definition;
    return name == HOOKED_BLINDING_ON    ? (void *)turn_blinding_on
           : name == HOOKED_BLINDING_OFF ? (void *)turn_blinding_off
                                         : (void *)addsub_routes[name];
}

/* 0 until the CPU has been asked; then 1, or 2 if it has XSAVE. */
FROM_ASSEMBLY unsigned char exports_saving;

/*
 * Takes the name's number in %r11, and jumps to what exports_choose returns. XSAVE keeps vector
 * arguments of any width: components 1, 2, 6 and 7 end by byte 2688, and its header starts as
 * zeros. The caller's registers may hold secrets, so their copies are wiped.
 */
__asm__(".pushsection .text\n"
        ".type choose_and_jump, @function\n"
        "choose_and_jump:\n"
        ".cfi_startproc\n"
        "    push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10\n"
        "    push %\\r\n"
        ".endr\n"
        "    sub $2688, %rsp\n"
        "    and $-64, %rsp\n"
        "    cmpb $0, exports_saving(%rip)\n"
        "    jne 1f\n"
        "    mov %rbx, %rsi\n"
        "    mov $1, %eax\n"
        "    cpuid\n"
        "    mov %rsi, %rbx\n"
        "    bt $27, %ecx\n" /* OSXSAVE, and %eax becomes 1 plus that */
        "    mov $1, %eax\n"
        "    adc $0, %eax\n"
        "    mov %al, exports_saving(%rip)\n"
        "1:  fxsave (%rsp)\n"
        "    cmpb $1, exports_saving(%rip)\n"
        "    je 2f\n"
        "    xor %edx, %edx\n"
        ".irp at, 512, 520, 528, 536, 544, 552, 560, 568\n"
        "    mov %rdx, \\at(%rsp)\n"
        ".endr\n"
        "    mov $0xc6, %eax\n"
        "    xsave (%rsp)\n"
        "2:  mov %r11, %rdi\n"
        "    mov 8(%rbp), %rsi\n"
        "    call exports_choose\n"
        "    mov %rax, %r11\n"
        "    cmpb $1, exports_saving(%rip)\n"
        "    je 3f\n"
        "    xor %edx, %edx\n"
        "    mov $0xc6, %eax\n"
        "    xrstor (%rsp)\n"
        "    jmp 4f\n"
        "3:  fxrstor (%rsp)\n"
        "4:  mov %rsp, %rdi\n"
        "    mov $2688, %ecx\n"
        "    xor %eax, %eax\n"
        "    rep stosb\n"
        "    lea -64(%rbp), %rsp\n"
        ".irp r, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp\n"
        "    pop %\\r\n"
        ".endr\n"
        ".cfi_def_cfa %rsp, 8\n"
        ".irp at, 8, 16, 24, 32, 40, 48, 56, 64, 72\n"
        "    movq $0, -\\at(%rsp)\n"
        ".endr\n"
        "    jmp *%r11\n"
        ".cfi_endproc\n"
        ".size choose_and_jump, . - choose_and_jump\n"
        ".popsection\n");

/* clang-format off */
#define BEGIN(name) ".globl " name "\n.type " name ", @function\n" name ":\n.cfi_startproc\nendbr64\n"
#define END(name) ".cfi_endproc\n.size " name ", . - " name "\n"
#define CHOOSE(number) "mov $" #number ", %r11d\njmp choose_and_jump\n"

#define BLINDING_EXPORT(name, number, constant)                                                    \
    _Static_assert((number) == (constant), "the assembler needs a numeral");                       \
    __asm__(".pushsection .text\n" BEGIN(#name) CHOOSE(number) END(#name) ".popsection\n");

/*
 * The entry runs straight on into the C function that shares its section, so a served call takes
 * no jump. If a compiler should put anything between the two, the .byte overflows and the build fails.
 */
#define ADDSUB_EXPORT(name, number, call)                                                          \
    _Static_assert((number) == (call), "the assembler needs a numeral");                           \
    __asm__(".pushsection .text." #name ", \"ax\", @progbits\n"                                    \
            ".cfi_startproc\n"                                                                     \
            ".L" #name "_onward:\n"                                                                \
            "    mov addsub_onward + 8 * " #number "(%rip), %r11\n"                                \
            "    test %r11, %r11\n"                                                                \
            "    jz 1f\n"                                                                          \
            "    jmp *%r11\n"                                                                      \
            "1:\n" CHOOSE(number) ".cfi_endproc\n"                                                 \
            ".p2align 6\n" BEGIN(#name)                                                            \
            "    cmpb $0, addsub_direct + " #number "(%rip)\n"                                     \
            "    je .L" #name "_onward\n" END(#name)                                               \
            ".L" #name "_end:\n"                                                                   \
            ".pushsection .adjacent, \"e\"\n"                                                      \
            ".byte (serve_" #name " - .L" #name "_end) * 256\n"                                    \
            ".popsection\n.popsection\n");                                                         \
    __attribute__((used, section(".text." #name), aligned(1), patchable_function_entry(0, 0)))     \
    NO_LANDING_PAD static int serve_##name(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)            \
    {                                                                                              \
        return bn_serve(call, r, a, b, addsub_stock);                                              \
    }
/* clang-format on */

ADDSUB_EXPORT(BN_add, 0, CALL_ADD)
ADDSUB_EXPORT(BN_sub, 1, CALL_SUB)
ADDSUB_EXPORT(BN_uadd, 2, CALL_UADD)
ADDSUB_EXPORT(BN_usub, 3, CALL_USUB)
BLINDING_EXPORT(RSA_blinding_on, 4, HOOKED_BLINDING_ON)
BLINDING_EXPORT(RSA_blinding_off, 5, HOOKED_BLINDING_OFF)
