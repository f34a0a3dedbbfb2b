/* Gather and scatter. */
#include <string.h>

#include "core/fault.h"
#include "reference/elements.h"
#include "reference/slots.h"

/* PLAIN is the view that has the index's shape. */
enum { PLAIN, INDEX, INDEXED, VIEW_COUNT };

typedef struct indexing {
    clarion_op op;
    uint32_t axis;
    const clarion_view *views[VIEW_COUNT];
} indexing;

/* The offset in the indexed view that the current index selects. False if it is out of range. */
static bool follow_index(clarion_queue *queue, const indexing *x, const walk *lines,
                         const walk *line, int64_t *at)
{
    int64_t size = x->views[INDEXED]->shape[x->axis];
    int64_t index = element_load(x->views[INDEX], line->at[INDEX]).integer;
    if (index < -size || index >= size) {
        clarion_message message;
        fault_describe(&message, CLARION_ERR_INDEX, x->op, index, size);
        queue_defer(queue, CLARION_ERR_INDEX, "%s", message.text);
        return false;
    }
    *at = lines->at[INDEXED] + (index + size) % size * x->views[INDEXED]->strides[x->axis];
    return true;
}

static void plan_walks(const indexing *x, walk *lines, walk *line)
{
    walk_plan(lines, x->views, VIEW_COUNT, ~((uint64_t)1 << x->axis));
    walk_plan(line, x->views, INDEXED, (uint64_t)1 << x->axis);
}

clarion_status reference_gather(clarion_queue *queue, const clarion_gather_args *args,
                                clarion_message *error)
{
    (void)error;
    DECLINE_UNKNOWN(args);
    indexing x = {args->op, args->axis, {args->target, args->index, args->source}};
    size_t bytes = (size_t)dtype_size(args->target->dtype);
    walk lines;
    walk line;
    plan_walks(&x, &lines, &line);
    WALK (&lines, NULL) {
        WALK (&line, &lines) {
            int64_t at;
            void *target = element_address(args->target, line.at[PLAIN]);
            if (follow_index(queue, &x, &lines, &line, &at))
                memcpy(target, element_address(args->source, at), bytes);
            else
                memset(target, 0, bytes);
        }
    }
    return CLARION_OK;
}

static clarion_scalar sum_of(clarion_scalar a, clarion_scalar b)
{
    if (a.kind == CLARION_SCALAR_INT)
        return clarion_scalar_int((int64_t)((uint64_t)a.integer + (uint64_t)b.integer));
    return clarion_scalar_complex(a.real + b.real, a.imag + b.imag);
}

clarion_status reference_scatter_add(clarion_queue *queue, const clarion_scatter_add_args *args,
                                     clarion_message *error)
{
    (void)error;
    DECLINE_UNKNOWN(args);
    indexing x = {args->op, args->axis, {args->updates, args->index, args->target}};
    walk lines;
    walk line;
    plan_walks(&x, &lines, &line);
    WALK (&lines, NULL) {
        WALK (&line, &lines) {
            int64_t at;
            clarion_scalar update = element_load(args->updates, line.at[PLAIN]);
            if (follow_index(queue, &x, &lines, &line, &at))
                element_store(args->target, at, sum_of(element_load(args->target, at), update));
        }
    }
    return CLARION_OK;
}
