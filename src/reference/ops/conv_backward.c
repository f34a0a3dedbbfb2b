/* The gradients of conv2d and the pools: each term of the forward op passes its share of dy back.
 */
#include <math.h>
#include <stdlib.h>

#include "core/layer.h"
#include "reference/coords.h"
#include "reference/slots.h"

/* A view's axes as [N, C, H, W]. `room` holds the sizes and the strides. */
static clarion_view as_image(const clarion_view *view, clarion_layout order, layout *room)
{
    static const size_t axes[2][IMAGE_RANK] = {{0, 1, 2, 3}, {0, 3, 1, 2}};
    *room = layout_of_view(view);
    for (size_t i = 0; i < view->rank; i++) {
        room->shape.sizes[i] = view->shape[axes[order == CLARION_NHWC][i]];
        room->strides[i] = view->strides[axes[order == CLARION_NHWC][i]];
    }
    return view_of_layout(room, view->buffer, view->dtype);
}

static wide real_at(const clarion_view *view, const coord *c)
{
    return element_load_real(view, coord_offset(view, c));
}

/* The sums for an output, in row-major order. NULL if it is not wanted. */
typedef struct gradient {
    const clarion_view *view;
    exact_sum *sums;
} gradient;

static clarion_status gradient_begin(gradient *g, const clarion_view *view, clarion_message *error)
{
    *g = (gradient){view, NULL};
    if (view->dtype == CLARION_DTYPE_NONE)
        return CLARION_OK;
    g->sums = calloc((size_t)view_count(view) + 1, sizeof *g->sums);
    return g->sums ? CLARION_OK : FAIL_MEMORY(error);
}

static void gradient_add(const gradient *g, const coord *c, wide term)
{
    int64_t position = 0;
    for (size_t axis = 0; axis < g->view->rank; axis++)
        position = position * g->view->shape[axis] + c->at[axis];
    if (g->sums)
        exact_sum_add(&g->sums[position], term);
}

static void gradient_store(const gradient *g)
{
    const exact_sum *sum = g->sums;
    if (sum)
        FOR_EACH_COORD (c, g->view)
            element_store_real(g->view, coord_offset(g->view, &c), exact_sum_total(sum++));
}

enum { DX, DWEIGHT, DBIAS, CONV_GRADIENTS };

static void convolve_back(const clarion_conv2d_params *p, const clarion_view *x,
                          const clarion_view *weight, const clarion_view *dy, const gradient *g)
{
    layout one = layout_of_view(weight);
    one.shape.sizes[WEIGHT_OUT] = 1;
    clarion_view filter = view_of_layout(&one, NULL, weight->dtype);
    FOR_EACH_COORD (out, dy) {
        int64_t channel = out.at[IMAGE_CHANNEL];
        int64_t group = channel / (weight->shape[WEIGHT_OUT] / p->groups);
        wide share = real_at(dy, &out);
        gradient_add(&g[DBIAS], &(coord){.at = {channel}}, share);
        FOR_EACH_COORD (within, &filter) {
            coord tap = within, in = out;
            tap.at[WEIGHT_OUT] = channel;
            in.at[IMAGE_CHANNEL] = group * weight->shape[WEIGHT_IN] + tap.at[WEIGHT_IN];
            bool is_inside = true;
            for (size_t i = 0, axis = IMAGE_Y; i < 2; i++, axis++) {
                in.at[axis] =
                    out.at[axis] * p->stride[i] + tap.at[axis] * p->dilation[i] - p->padding[i];
                is_inside &= in.at[axis] >= 0 && in.at[axis] < x->shape[axis];
            }
            gradient_add(&g[DWEIGHT], &tap, share * (is_inside ? real_at(x, &in) : 0));
            if (is_inside)
                gradient_add(&g[DX], &in, share * real_at(weight, &tap));
        }
    }
}

GENERAL_OP(conv2d_backward)
{
    const clarion_conv2d_params *params = args->params;
    DECLINE_UNKNOWN(params);
    layout rooms[3];
    clarion_view x = as_image(&args->inputs[0], params->layout, &rooms[0]);
    clarion_view dy = as_image(&args->inputs[2], params->layout, &rooms[1]);
    clarion_view dx = as_image(&args->outputs[DX], params->layout, &rooms[2]);

    gradient g[CONV_GRADIENTS] = {0};
    clarion_status status = CLARION_OK;
    for (size_t i = 0; i < CONV_GRADIENTS && status == CLARION_OK; i++)
        status = gradient_begin(&g[i], i == DX ? &dx : &args->outputs[i], error);
    if (status == CLARION_OK)
        convolve_back(params, &x, &args->inputs[1], &dy, g);
    for (size_t i = 0; i < CONV_GRADIENTS; i++) {
        if (status == CLARION_OK)
            gradient_store(&g[i]);
        free(g[i].sums);
    }
    return status;
}

/* The part of a window that lies in the image, and the divisor of its mean. */
typedef struct patch {
    coord first, end;
    int64_t divisor;
} patch;

static patch patch_of(const clarion_pool2d_params *p, bool counts_padding, const clarion_view *x,
                      const coord *out)
{
    patch window = {*out, *out, 1};
    for (size_t i = 0, axis = IMAGE_Y; i < 2; i++, axis++) {
        int64_t start = out->at[axis] * p->stride[i] - p->padding[i];
        int64_t stop = min_i64(start + p->kernel[i], x->shape[axis] + p->padding[2 + i]);
        window.first.at[axis] = max_i64(start, 0);
        window.end.at[axis] = min_i64(stop, x->shape[axis]);
        window.divisor *=
            counts_padding ? stop - start : window.end.at[axis] - window.first.at[axis];
    }
    return window;
}

static void pool_back(bool is_average, const patch *window, const clarion_view *x, wide share,
                      const gradient *dx)
{
    const int64_t *first = window->first.at, *end = window->end.at;
    coord in = window->first, winner = in;
    for (; in.at[IMAGE_Y] < end[IMAGE_Y]; in.at[IMAGE_Y]++) {
        for (in.at[IMAGE_X] = first[IMAGE_X]; in.at[IMAGE_X] < end[IMAGE_X]; in.at[IMAGE_X]++) {
            if (is_average)
                gradient_add(dx, &in, share / window->divisor);
            else if (isnan(real_at(x, &in)) || real_at(x, &in) > real_at(x, &winner))
                winner = in;
        }
    }
    if (!is_average)
        gradient_add(dx, &winner, share);
}

static clarion_status pool_backward(const clarion_op_args *args, bool is_average,
                                    clarion_message *error)
{
    const clarion_pool2d_params *params = args->params;
    DECLINE_UNKNOWN(params);
    layout rooms[3];
    clarion_view x = as_image(&args->inputs[0], params->layout, &rooms[0]);
    clarion_view dy = as_image(&args->inputs[1], params->layout, &rooms[1]);
    clarion_view dx = as_image(args->outputs, params->layout, &rooms[2]);
    TRY(check_output_shape(&dx, &rooms[0].shape, error));

    gradient g;
    TRY(gradient_begin(&g, &dx, error));
    FOR_EACH_COORD (out, &dy) {
        patch window = patch_of(params, is_average && params->count_include_pad, &x, &out);
        pool_back(is_average, &window, &x, real_at(&dy, &out), &g);
    }
    gradient_store(&g);
    free(g.sums);
    return CLARION_OK;
}

GENERAL_OP(max_pool2d_backward)
{
    return pool_backward(args, false, error);
}

GENERAL_OP(avg_pool2d_backward)
{
    return pool_backward(args, true, error);
}
