#include "core/op_list.h"

const op_list_row op_list[OP_LIST_COUNT] = {
#define CLARION_OP(symbol, name, family, route, ...) {CLARION_OP_##symbol, ROUTE_##route, #name},
#include <clarion/ops.def>
};

const op_list_row *op_list_find(clarion_op op)
{
    switch (op) {
#define CLARION_OP(symbol, name, ...)                                                              \
    case CLARION_OP_##symbol:                                                                      \
        return &op_list[OP_POSITION_##name];
#include <clarion/ops.def>
    default:
        return NULL;
    }
}
