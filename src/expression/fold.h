/* Constant folding: ops on host scalars alone, with Python's exact integers and f64. */
#ifndef EXPRESSION_FOLD_H
#define EXPRESSION_FOLD_H

#include "expression/bigint.h"
#include "expression/graph.h"

/* A bool, an integer within the range of f64, or a float. Of kind NONE if the host has no value. */
typedef struct host_number {
    clarion_scalar_kind kind;
    bigint integer; /* Of a bool or an integer. */
    double real;    /* Of any kind: the nearest f64. */
} host_number;

/* Complex numbers are not folded, so one gives the kind NONE. */
host_number host_number_of(clarion_scalar value);

/* Whether it is an integer that i64 cannot hold. */
bool host_number_is_big(const host_number *number);

/* Such an integer gives the nearest float. */
clarion_scalar host_number_as_scalar(const host_number *number);

/*
 * Compute `v`, whose operands index `numbers` and promote to the kind `promoted`. The result has
 * the kind NONE if the op is left to the device.
 *
 * Refuses an integer past the range of f64, an integer division by zero, and a negative shift.
 */
clarion_status fold_op(const graph_value *v, clarion_scalar_kind promoted,
                       const host_number *numbers, host_number *result);

#endif
