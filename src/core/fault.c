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

void fault_describe(clarion_message *message, clarion_status status, clarion_op op, int64_t index,
                    int64_t size)
{
    if (status == CLARION_ERR_DIVZERO)
        message_set(message, "%s: an integer was divided by zero, and gave 0", op_name(op));
    else
        message_set(message, "%s: the index %" PRId64 " is outside an axis of size %" PRId64,
                    op_name(op), index, size);
}
