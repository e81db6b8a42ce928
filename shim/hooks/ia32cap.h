/*
 * OPENSSL_ia32cap, read as crypto/cpuid.c reads it. libcrypto's own view is no use here: it has
 * none before its initialisers run, and it hides AVX-512 from itself on Skylake-SP.
 */
#ifndef SHIM_HOOKS_IA32CAP_H
#define SHIM_HOOKS_IA32CAP_H

/*
 * The set of enum cpu_feature that `setting`, or NULL, leaves to a libcrypto of this version_num.
 * It has every trait of a core, and before 3.5 never CPU_AVX_IFMA, which those do not look for.
 */
unsigned ia32cap_allows(const char *setting, unsigned long version);

#endif
