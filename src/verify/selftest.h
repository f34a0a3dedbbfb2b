/* Checking the ops of the op table on a device, against the reference backend. */
#ifndef VERIFY_SELFTEST_H
#define VERIFY_SELFTEST_H

#include <clarion/clarion.h>

/* How much to check. Compiling costs far more than running, so depth is a number of programs. */
typedef enum verify_depth {
    VERIFY_QUICK,      /* One or two programs for each op. */
    VERIFY_WIDE,       /* Every op in every dtype. */
    VERIFY_EXHAUSTIVE, /* Every form and layout of those too: for devices that compile nothing. */
    VERIFY_NEVER       /* Only from a family: the op has no such form. */
} verify_depth;

/* The outcome for one op. It stops at its first failure. */
typedef struct selftest_result {
    const char *op_name;
    size_t position; /* Among the `op_count` ops that the run checks, from 0. */
    size_t op_count;
    uint64_t cases;      /* 0, without a failure, if the device has none of the op's dtypes. */
    double worst;        /* The greatest error that passed, as a share of its bound. */
    const char *failure; /* NULL, or one line that describes the case and the wrong element. */
} selftest_result;

/* Zeros ask for the quick pass over every op. */
typedef struct selftest_options {
    const char *op_name; /* Check this op alone. */
    verify_depth depth;
    unsigned pass;  /* Pass 0 of the quick depth prefers f32; the others rotate through the rest. */
    unsigned draws; /* Cases for each program; 0 for the default. */
    uint64_t seed;
    /* Called after each op. `result` lasts for the call only. */
    void (*progress)(void *user, const selftest_result *result);
    void *user;
} selftest_options;

typedef struct selftest_summary {
    size_t passed; /* These three count ops. */
    size_t failed;
    size_t skipped;
    uint64_t cases;
    uint64_t elements;
} selftest_summary;

/*
 * A wrong result is no error: it counts in `summary->failed`. An error, such as an unknown op or a
 * missing reference backend, means that nothing was checked, and clarion_last_error() says why.
 */
clarion_status selftest_run(clarion_device *device, const selftest_options *options,
                            selftest_summary *summary);

#endif
