/* cumsum and arange. */
#include "reference/elements.h"
#include "reference/slots.h"

enum { INPUT, OUTPUT };

static void sum_line(const clarion_scan_args *args, walk *line, const walk *lines)
{
    uint64_t integer = 0;
    exact_sum real = {0};
    exact_sum imag = {0};
    WALK (line, lines) {
        clarion_scalar term = element_load(args->input, line->at[INPUT]);
        integer += (uint64_t)term.integer;
        exact_sum_add(&real, term.real);
        exact_sum_add(&imag, term.imag);
        element_store(args->output, line->at[OUTPUT],
                      term.kind == CLARION_SCALAR_INT
                          ? clarion_scalar_int((int64_t)integer)
                          : clarion_scalar_complex((double)exact_sum_total(&real),
                                                   (double)exact_sum_total(&imag)));
    }
}

clarion_status reference_scan(clarion_queue *queue, const clarion_scan_args *args,
                              clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    if (args->op != CLARION_OP_CUMSUM)
        return CLARION_DECLINED;
    const clarion_view *views[] = {args->input, args->output};
    walk lines;
    walk line;
    walk_plan(&lines, views, COUNT_OF(views), ~((uint64_t)1 << args->axis));
    walk_plan(&line, views, COUNT_OF(views), (uint64_t)1 << args->axis);
    WALK (&lines, NULL)
        sum_line(args, &line, &lines);
    return CLARION_OK;
}

clarion_status reference_arange(clarion_queue *queue, const clarion_arange_args *args,
                                clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    uint64_t value = (uint64_t)args->start;
    walk all;
    walk_plan(&all, &args->output, 1, ALL_AXES);
    WALK (&all, NULL) {
        element_store(args->output, all.at[0], clarion_scalar_int((int64_t)value));
        value += (uint64_t)args->step;
    }
    return CLARION_OK;
}
