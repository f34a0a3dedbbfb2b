/* The programs of the reduction engine: cl/ops/reduce/. */
#ifndef OPENCL_OPS_REDUCE_SOURCE_H
#define OPENCL_OPS_REDUCE_SOURCE_H

#include "opencl/launch/expression.h"

typedef struct reduce_variant {
    clarion_op op;          /* SUM, PROD, MAX, MIN, ARGMAX or ARGMIN. */
    uint32_t is_inner;      /* Loop 0 is reduced. */
    uint32_t stores_value;  /* ARGMAX and ARGMIN store positions, and partial results values too. */
    uint32_t joins_splits;  /* See cl/ops/reduce/join.cl. */
    uint32_t reads_streams; /* See cl/ops/reduce/cpu.cl. */
    /* It yields the value to reduce, and for partial results then its position. The geometry's
     * last operand is the result. */
    expression_variant expression;
} reduce_variant;

static inline bool finds_position(clarion_op op)
{
    return op == CLARION_OP_ARGMAX || op == CLARION_OP_ARGMIN;
}

/* For terms of this type. Argmax and argmin reduce the keys of cl/math/rank.cl. */
static inline clarion_dtype accumulator_dtype(clarion_op op, clarion_dtype term)
{
    return finds_position(op) ? CLARION_I64 : term;
}

/* cpu schedule, on an outer axis: the most tasks that a work-item reduces together. */
static inline int64_t longest_tile(bool reads_streams)
{
    return reads_streams ? 256 : 64;
}

extern const kernel_recipe reduce_recipe;

#endif
