/* The representative calls of the ops, for the tests, `clarion bench` and `clarion tune`. */
#ifndef VERIFY_CALLS_TABLE_H
#define VERIFY_CALLS_TABLE_H

#include "verify/calls/spec.h"

/* What a row is used for, and the sizes that this asks of it. */
typedef enum call_use {
    /* Verified on each driver, Oclgrind too: tiny, with a partial vector and work-group. */
    USE_TOUR = 1 << 0,
    /* Verified on odd devices and swept for faults: small, ragged, and several work-groups. */
    USE_FAULTS = 1 << 1,
    /* Split into several launches, which must change no bit: over 1M operations. */
    USE_SPLIT = 1 << 2,
    USE_SPLIT_WIDE = 1 << 3, /* The same, in the wide sweep alone. */
    /* Compiled offline for GPUs: large enough to fill one. S is 4096,1024. */
    USE_OFFLINE = 1 << 4,
    /* Timed by `clarion bench`, where T and S are the user's. */
    USE_BENCH = 1 << 5,
    /* Timed by `clarion tune`, where N grows until the call is long enough. */
    USE_TUNE_VECTORS = 1 << 6,
    USE_TUNE_GEMM = 1 << 7,
} call_use;

typedef struct call_row {
    const char *line; /* See spec.h. */
    unsigned uses;
    /* Offline: the contiguous inputs and outputs that its kernels must move 16 bytes at a time. */
    uint16_t wide_loads, wide_stores;
    clarion_dtype_set dtypes; /* Offline: the values of T. 0 for f32 alone. */
    bool is_strided;          /* In the tour: no tensor is contiguous. */
    const char *option;       /* A device option, for USE_FAULTS and USE_SPLIT; or NULL. */
} call_row;

/* The rows that have one of these uses, in order. Past the last, NULL. */
const call_row *call_row_at(unsigned uses, int index);
int call_row_count(unsigned uses);

/*
 * The call by which to time an op: the first of its USE_BENCH rows that it accepts with these
 * variables. An op that has no such row gets T[S] for each required input.
 */
clarion_status call_for_bench(const clarion_op_info *op, const call_variables *variables,
                              call_spec *spec, clarion_message *error);

#endif
