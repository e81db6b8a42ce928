/* For ADDSUB_INTRINSICS: SIMDe's portable intrinsics, which run on any CPU. */
#ifndef TESTS_ADDSUB_SIMDE_H
#define TESTS_ADDSUB_SIMDE_H

#undef KERNEL_NEEDS
#define KERNEL_NEEDS 0

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx2.h>
#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/cmpeq.h>
#include <simde/x86/avx512/cmpge.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/storeu.h>
#include <simde/x86/avx512/sub.h>

/* What SIMDe 0.7 has no alias for. */
#define __mmask8 simde__mmask8
#undef _mm512_cmplt_epu64_mask
#define _mm512_cmplt_epu64_mask(x, y) ((__mmask8)~simde_mm512_cmpge_epu64_mask(x, y))

#endif
