/*
 * Single-steps compiled code to see whether secrets steer it. trace_support.py runs the program
 * and judges what it prints.
 *
 * A case is one public situation: the same code, lengths and buffers. Run it on several secrets:
 *
 *     trace_case("add, %zu limbs", n);
 *     for (int secret = 0; secret < 6; secret++) {
 *         fill(a, b, secret);
 *         TRACE(add(r, a, b, n));
 *     }
 *
 * Each later run is compared with the first, step by step. One thread only.
 */
#ifndef TESTS_TRACE_H
#define TESTS_TRACE_H

__attribute__((format(printf, 1, 2))) void trace_case(const char *format, ...);

/* The call must be a real one, not inlined, and its arguments must call nothing. */
#define TRACE(call)                                                                                \
    do {                                                                                           \
        trace_start();                                                                             \
        (void)(call);                                                                              \
        trace_stop();                                                                              \
    } while (0)

/* Recording covers the first function called after trace_start, until it returns. */
void trace_start(void);
void trace_stop(void);

/* A function or variable in the shim under test, hidden ones too; name it in trace()'s symbols. */
void *trace_symbol(const char *name);

#endif
