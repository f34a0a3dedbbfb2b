/* What libclarion and the plugins both need to know of the ops of <clarion/ops.def>. */
#ifndef CORE_OP_LIST_H
#define CORE_OP_LIST_H

#include <clarion/backend.h>

/* The route column: the slot that gets an op's calls. */
typedef enum op_route {
    ROUTE_NONE, /* The op is not in the list. */
    ROUTE_SOFTMAX,
    ROUTE_NORMALIZE,
    ROUTE_STEP,
    ROUTE_EVALUATE,
    ROUTE_REDUCE,
    ROUTE_SCAN,
    ROUTE_ARANGE,
    ROUTE_RANDOM,
    ROUTE_DROPOUT,
    ROUTE_MATMUL,
    ROUTE_CONV2D,
    ROUTE_POOL2D,
    ROUTE_GENERAL
} op_route;

/* Each op's position in the list. */
enum {
#define CLARION_OP(symbol, name, ...) OP_POSITION_##name,
#include <clarion/ops.def>
    OP_LIST_COUNT
};

typedef struct op_list_row {
    clarion_op op;
    op_route route;
    const char *name;
} op_list_row;

extern const op_list_row op_list[OP_LIST_COUNT];

/* NULL if `op` has no row. */
const op_list_row *op_list_find(clarion_op op);

static inline op_route op_route_of(clarion_op op)
{
    const op_list_row *row = op_list_find(op);
    return row ? row->route : ROUTE_NONE;
}

#endif
