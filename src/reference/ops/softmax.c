/* The softmax family. It works in place: no element is read after it is written. */
#include <math.h>

#include "reference/elements.h"
#include "reference/slots.h"

enum { OUTPUT, INPUT, GRADIENT };

static wide signed_input(const clarion_softmax_args *args, const walk *row)
{
    wide x = element_load_real(args->input, row->at[INPUT]);
    return args->op == CLARION_OP_SOFTMIN ? -x : x;
}

/* NaN, +inf, or nothing but -inf each make one of the differences NaN, and so the whole row. */
static void forward_row(const clarion_softmax_args *args, walk *row, const walk *rows)
{
    wide peak = -INFINITY;
    WALK (row, rows)
        peak = fmaxl(peak, signed_input(args, row));

    exact_sum sum = {0};
    WALK (row, rows)
        exact_sum_add(&sum, expl(signed_input(args, row) - peak));
    wide log_total = logl(exact_sum_total(&sum));

    WALK (row, rows) {
        wide log_share = signed_input(args, row) - peak - log_total;
        element_store_real(args->output, row->at[OUTPUT],
                           args->op == CLARION_OP_LOG_SOFTMAX ? log_share : expl(log_share));
    }
}

static void backward_row(const clarion_softmax_args *args, walk *row, const walk *rows)
{
    bool is_log = args->op == CLARION_OP_LOG_SOFTMAX_BACKWARD;
    exact_sum sum = {0};
    WALK (row, rows) {
        wide dy = element_load_real(args->gradient, row->at[GRADIENT]);
        exact_sum_add(&sum, is_log ? dy : dy * signed_input(args, row));
    }
    wide total = exact_sum_total(&sum);

    WALK (row, rows) {
        wide y = signed_input(args, row);
        wide dy = element_load_real(args->gradient, row->at[GRADIENT]);
        element_store_real(args->output, row->at[OUTPUT],
                           is_log ? dy - expl(y) * total : y * (dy - total));
    }
}

clarion_status reference_softmax(clarion_queue *queue, const clarion_softmax_args *args,
                                 clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    if (op_route_of(args->op) != ROUTE_SOFTMAX)
        return CLARION_DECLINED;

    const clarion_view *views[] = {args->output, args->input, args->gradient};
    size_t view_count = args->gradient ? 3 : 2;
    uint64_t axis = (uint64_t)1 << args->axis;
    walk rows;
    walk row;
    walk_plan(&rows, views, view_count, ~axis);
    walk_plan(&row, views, view_count, axis);
    WALK (&rows, NULL) {
        if (args->gradient)
            backward_row(args, &row, &rows);
        else
            forward_row(args, &row, &rows);
    }
    return CLARION_OK;
}
