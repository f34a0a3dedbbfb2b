/* Layers on block-quantised weights, one element of the weight at a time. x is never rounded. */
#include "core/layer.h"
#include "reference/coords.h"
#include "reference/operators.h"
#include "reference/slots.h"

static clarion_scalar load_from_panels(const clarion_view *panels, int64_t n, int64_t position)
{
    coord c = {.at = {n / CLARION_QUANTIZED_PANEL, position, n % CLARION_QUANTIZED_PANEL}};
    return element_load(panels, coord_offset(panels, &c));
}

static wide weight_at(const clarion_op_args *args, int64_t n, int64_t k)
{
    const clarion_quantized_args *p = args->params;
    const clarion_view *in = args->inputs, *zeros = &in[CLARION_QUANTIZED_ZERO_POINTS];
    int64_t bit = k * p->bits, levels = (int64_t)1 << p->bits;
    uint32_t word = (uint32_t)load_from_panels(&in[CLARION_QUANTIZED_CODES], n, bit / 32).integer;
    wide code = (word >> bit % 32) % levels;
    wide zero = zeros->dtype == CLARION_DTYPE_NONE
                    ? (wide)levels / 2
                    : scalar_real(load_from_panels(zeros, n, k / p->block));
    return (code - zero) * load_from_panels(&in[CLARION_QUANTIZED_SCALES], n, k / p->block).real;
}

/* An absent view reads as 0. */
static wide load_optional(const clarion_view *view, coord c)
{
    return view->dtype == CLARION_DTYPE_NONE ? 0 : element_load_real(view, coord_offset(view, &c));
}

static wide sum_at(const clarion_op_args *args, int64_t m, int64_t n)
{
    const clarion_view *in = args->inputs, *x = &in[CLARION_QUANTIZED_X];
    exact_sum sum = {0};
    for (int64_t k = 0; k < x->shape[1]; k++)
        exact_sum_add(&sum,
                      element_load_real(x, x->offset + m * x->strides[0] + k * x->strides[1]) *
                          weight_at(args, n, k));
    exact_sum_add(&sum, load_optional(&in[CLARION_QUANTIZED_BIAS], (coord){.at = {n}}));
    exact_sum_add(&sum, load_optional(&in[CLARION_QUANTIZED_RESIDUAL], (coord){.at = {m, n}}));
    return exact_sum_total(&sum);
}

GENERAL_OP(quantized_linear)
{
    const clarion_quantized_args *p = args->params;
    DECLINE_UNKNOWN(p);
    if (!activation_is_known(p->activation))
        return CLARION_DECLINED;
    const clarion_view *y = args->outputs;
    int64_t columns = p->gated ? p->out_features / 2 : p->out_features;
    shape s = {2, {args->inputs[CLARION_QUANTIZED_X].shape[0], columns}};
    TRY(check_output_shape(y, &s, error));
    FOR_EACH_COORD (c, y) {
        wide value = sum_at(args, c.at[0], c.at[1]);
        if (p->activation)
            value = activate(p->activation, real_result(value)).real;
        if (p->gated)
            value *= sum_at(args, c.at[0], columns + c.at[1]);
        element_store_real(y, coord_offset(y, &c), value);
    }
    return CLARION_OK;
}

GENERAL_OP(quantized_embedding)
{
    const clarion_quantized_args *p = args->params;
    DECLINE_UNKNOWN(p);
    const clarion_view *indices = &args->inputs[CLARION_QUANTIZED_X], *y = args->outputs;
    TRY(check_output_shape(y, &(shape){2, {indices->shape[0], p->in_features}}, error));
    FOR_EACH_COORD (c, y) {
        int64_t n;
        bool is_found = read_index(&(indexer){queue, args->op, indices}, &c, p->out_features, &n);
        element_store_real(y, coord_offset(y, &c), is_found ? weight_at(args, n, c.at[1]) : 0);
    }
    return CLARION_OK;
}
