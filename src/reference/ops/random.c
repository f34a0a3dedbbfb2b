/* Random numbers and dropout. Each element draws for itself, from its row-major position. */
#include <math.h>

#include "reference/coords.h"
#include "reference/philox.h"
#include "reference/slots.h"

/* 2^24 U. */
static uint32_t draw(uint64_t seed, uint64_t offset, int64_t position)
{
    uint64_t low = offset + (uint64_t)position / 4;
    philox_block counter = {{(uint32_t)low, (uint32_t)(low >> 32), low < offset, 0}};
    return philox(counter, seed).words[position % 4] >> 8;
}

static double unit_draw(const clarion_random_args *args, int64_t position)
{
    return ldexp(draw(args->seed, args->offset, position), -24);
}

/* The definition rounds each step, so that all devices agree. */
static double uniform_at(const clarion_random_args *args, int64_t position)
{
    clarion_dtype type = dtype_compute(args->output->dtype);
    double step = args->scale * unit_draw(args, position);
    double value = args->shift + scalar_cast(clarion_scalar_float(step), type).real;
    return fmin(scalar_cast(clarion_scalar_float(value), type).real, args->limit);
}

static wide normal_at(const clarion_random_args *args, int64_t position)
{
    int64_t even = position - position % 2;
    wide radius = sqrtl(-2 * log1pl(-unit_draw(args, even)));
    wide angle = 2 * acosl(-1) * unit_draw(args, even + 1);
    return args->shift + args->scale * radius * (position == even ? cosl(angle) : sinl(angle));
}

static wide value_at(const clarion_random_args *args, int64_t position)
{
    if (args->op == CLARION_OP_BERNOULLI_MASK)
        return draw(args->seed, args->offset, position) >= args->threshold;
    return args->op == CLARION_OP_UNIFORM ? uniform_at(args, position) : normal_at(args, position);
}

clarion_status reference_random(clarion_queue *queue, const clarion_random_args *args,
                                clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    if (op_route_of(args->op) != ROUTE_RANDOM)
        return CLARION_DECLINED;
    walk all;
    walk_plan(&all, &args->output, 1, ALL_AXES);
    WALK (&all, NULL)
        element_store_real(args->output, all.at[0], value_at(args, all.position));
    return CLARION_OK;
}

/* The quotient is rounded to the compute type first, as on every device. */
static void store_dropped_out(const clarion_view *output, int64_t at, bool is_kept, double quotient)
{
    clarion_scalar y = clarion_scalar_float(is_kept ? quotient : 0);
    element_store(output, at, scalar_cast(y, dtype_compute(output->dtype)));
}

clarion_status reference_dropout(clarion_queue *queue, const clarion_dropout_args *args,
                                 clarion_message *error)
{
    enum { INPUT, OUTPUT, MASK };
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    const clarion_view *views[] = {args->input, args->output, args->mask};
    walk all;
    walk_plan(&all, views, args->mask ? 3 : 2, ALL_AXES);
    WALK (&all, NULL) {
        bool is_kept = draw(args->seed, args->offset, all.position) >= args->threshold;
        double x = element_load(args->input, all.at[INPUT]).real;
        store_dropped_out(args->output, all.at[OUTPUT], is_kept, x / args->divisor);
        if (args->mask)
            element_store(args->mask, all.at[MASK], clarion_scalar_int(is_kept));
    }
    return CLARION_OK;
}

GENERAL_OP(dropout_backward)
{
    const clarion_dropout_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *mask = &args->inputs[0];
    const clarion_view *dy = &args->inputs[1];
    const clarion_view *dx = args->outputs;
    shape s = shape_of_view(dy);
    TRY(check_output_shape(dx, &s, error));
    double share = params->mode == CLARION_UPSCALE_IN_TRAIN ? 1 - params->p : 1;
    double divisor = scalar_cast(clarion_scalar_float(share), dtype_compute(dy->dtype)).real;
    FOR_EACH_COORD (i, dx) {
        bool is_kept = params->p < 1 && element_load(mask, coord_offset(mask, &i)).integer;
        double gradient = element_load(dy, coord_offset(dy, &i)).real;
        store_dropped_out(dx, coord_offset(dx, &i), is_kept, gradient / divisor);
    }
    return CLARION_OK;
}
