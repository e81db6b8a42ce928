/* Functions that share only their names with libcrypto's, and use every way to pass a value. */
#include <immintrin.h>

#define EACH_NAME(X)                                                                               \
    X(BN_add) X(BN_sub) X(BN_uadd) X(BN_usub) X(RSA_blinding_on) X(RSA_blinding_off)

#ifdef __AVX__
typedef __m256d vector;
#else
typedef __m128d vector;
#endif
enum { LANES = sizeof(vector) / sizeof(double) };

struct answer {
    long owner, integers;
    double reals;
};

/* Eight pairs of a long and a double follow, so that some of each are on the stack. */
typedef struct answer namesake(vector lanes, ...);

#define DECLARE(name) namesake name;
EACH_NAME(DECLARE)
