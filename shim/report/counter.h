/* What the hooks count. */
#ifndef SHIM_REPORT_COUNTER_H
#define SHIM_REPORT_COUNTER_H

/* X(NAME, its field in the report) */
#define COUNTERS(X)                                                                                \
    X(PRIVATE_OPS, "blinding.private_ops")                                                         \
    X(BLINDED_OPS, "blinding.blinded_ops")                                                         \
    X(ADDSUB_CALLS, "addsub.calls")                                                                \
    X(WORD_CALLS, "addsub.word_calls")                                                             \
    X(INVERSE_CALLS, "inverse.calls")                                                              \
    X(REMAINDER_CALLS, "inverse.remainder_calls")                                                  \
    X(MODEXP_PAIR, "modexp.calls") /* these four in the order of enum modexp_job */                \
    X(MODEXP_SINGLE, "modexp.single_calls")                                                        \
    X(MODEXP_PUBLIC, "modexp.public_calls")                                                        \
    X(MODEXP_DOUBLE, "modexp.double_calls")                                                        \
    X(PRODUCT_CALLS, "modexp.product_calls")                                                       \
    X(DECLINED_SIZE, "modexp.declined.size")                                                       \
    X(DECLINED_OPERANDS, "modexp.declined.operands")                                               \
    X(DECLINED_MEMORY, "modexp.declined.memory")

#define COUNTER_CONSTANT(NAME, field) COUNT_##NAME,
enum counter { COUNTERS(COUNTER_CONSTANT) COUNTER_COUNT };

#endif
