/* Traces the square root. Single-stepping is slow, so only one of the primes is long. */
#include <stdlib.h>
#include <string.h>

#include "../../../scripts/probes/lib/square_root/square_root.h"
#include "trace.h"

static struct root_field field;
static uint64_t r[ROOT_LIMBS], x[ROOT_LIMBS];

static void trace_field(const uint64_t *p, int small_secrets)
{
    if (!root_field_init_var(&field, p))
        exit(EXIT_FAILURE);
    trace_case("p = ...%llx", (unsigned long long)p[0]);
    memset(x, 0, sizeof x);
    for (x[0] = 0; x[0] < (uint64_t)small_secrets; x[0]++)
        TRACE(square_root(r, x, &field));
    memcpy(x, p, sizeof x);
    x[0] -= 1;
    TRACE(square_root(r, x, &field));
}

int main(int argc, char **argv)
{
    trace_field((uint64_t[ROOT_LIMBS]){97}, 6); /* 3 2^5 + 1; 5 is no square */
    if (argc == 2 && strcmp(argv[1], "long") == 0)
        trace_field((uint64_t[]){-189, -1, -1, -1}, 1); /* 3 mod 4, and sums pass 2^256 */
    return EXIT_SUCCESS;
}
