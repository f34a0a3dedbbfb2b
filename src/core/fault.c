#include "core/fault.h"

#include <inttypes.h>

#include "core/elementwise.h"
#include "core/op_list.h"

static const char *op_name(clarion_op op)
{
    if (op_list_find(op))
        return op_list_find(op)->name;
    const elementwise_row *row = elementwise_find(op);
    return row ? row->name : "an earlier op";
}

/* A length of up to n keys is reported as an index into n + 1 choices. */
static bool indexes_by_length(clarion_op op)
{
    return op == CLARION_OP_ATTENTION || op == CLARION_OP_CACHED_ATTENTION;
}

static bool indexes_by_target(clarion_op op)
{
    return op == CLARION_OP_CROSS_ENTROPY || op == CLARION_OP_CROSS_ENTROPY_BACKWARD;
}

void fault_describe(clarion_message *message, clarion_status status, clarion_op op, int64_t index,
                    int64_t size)
{
    if (status == CLARION_ERR_DIVZERO)
        message_set(message, "%s: an integer was divided by zero, and gave 0", op_name(op));
    else if (indexes_by_length(op) && index < 0)
        message_set(message, "%s: a length is negative", op_name(op));
    else if (indexes_by_length(op))
        message_set(message, "%s: a length is %" PRId64 ", but there is room for %" PRId64 " keys",
                    op_name(op), index, size - 1);
    else if (indexes_by_target(op) && index < 0)
        message_set(message, "%s: a target is negative, and is not ignore_index", op_name(op));
    else
        message_set(message, "%s: the index %" PRId64 " is outside an axis of size %" PRId64,
                    op_name(op), index, size);
}
