/* Matrix products, convolution and pooling, one output at a time. */
#include <math.h>

#include "core/layer.h"
#include "reference/coords.h"
#include "reference/operators.h"
#include "reference/slots.h"

/* A sum of products. Only the parts of its dtype's kind are used. */
typedef struct dot {
    uint64_t bits;
    exact_sum real, imag;
} dot;

static void add_product(dot *sum, clarion_scalar a, clarion_scalar b)
{
    sum->bits += (uint64_t)a.integer * (uint64_t)b.integer;
    exact_sum_add(&sum->real, (wide)a.real * b.real);
    if (a.kind == CLARION_SCALAR_COMPLEX) {
        exact_sum_add(&sum->real, -(wide)a.imag * b.imag);
        exact_sum_add(&sum->imag, (wide)a.real * b.imag);
        exact_sum_add(&sum->imag, (wide)a.imag * b.real);
    }
}

static void add_term(dot *sum, clarion_scalar term)
{
    sum->bits += (uint64_t)term.integer;
    exact_sum_add(&sum->real, term.real);
    exact_sum_add(&sum->imag, term.imag);
}

clarion_scalar activate(const clarion_activation *activation, clarion_scalar x)
{
    const elementwise_row *row = elementwise_find(activation->op);
    operands in = {{x}, CLARION_F64, .flag = activation->flag};
    for (size_t i = 0; i < row->number_count; i++)
        in.at[1 + i] = clarion_scalar_float(activation->attributes[i]);
    return operators[row->position](&in);
}

static void store_dot(const clarion_view *output, int64_t at, const dot *sum,
                      const clarion_activation *activation)
{
    clarion_scalar total = {dtype_kind(output->dtype), 0, (int64_t)sum->bits,
                            (double)exact_sum_total(&sum->real),
                            (double)exact_sum_total(&sum->imag)};
    element_store(output, at, activation ? activate(activation, total) : total);
}

/* The offset of an output channel in a weight, which is packed in panels unless `panel` is 0. */
static int64_t channel_offset(int64_t channel, int64_t stride, int64_t panel, int64_t k_size)
{
    return panel ? channel / panel * panel * k_size + channel % panel : channel * stride;
}

/* Packing gains nothing here, but an odd panel width tests how libclarion packs weights. */
int64_t reference_choose_panel(const clarion_queue *queue, const clarion_packing_args *args)
{
    (void)queue, (void)args;
    return 3;
}

enum { OUTPUT, LEFT, RIGHT, BIAS, RESIDUAL };

static void multiply_at(const clarion_matmul_args *args, const walk *batch, int64_t i, int64_t j)
{
    size_t row = args->output->rank - 2;
    const int64_t *a = &args->a->strides[row];
    const int64_t *b = &args->b->strides[row];
    const int64_t *out = &args->output->strides[row];
    int64_t k_size = args->b->shape[row];
    int64_t left = batch->at[LEFT] + i * a[0];
    int64_t right = batch->at[RIGHT] + channel_offset(j, b[1], args->panel, k_size);

    dot sum = {0};
    for (int64_t k = 0; k < k_size; k++)
        add_product(&sum, element_load(args->a, left + k * a[1]),
                    element_load(args->b, right + k * b[0]));
    if (args->bias) {
        const int64_t *bias = &args->bias->strides[row];
        add_term(&sum, element_load(args->bias, batch->at[BIAS] + i * bias[0] + j * bias[1]));
    }
    if (RESIDUAL_OF(args)) {
        const int64_t *skip = &args->residual->strides[row];
        add_term(&sum,
                 element_load(args->residual, batch->at[RESIDUAL] + i * skip[0] + j * skip[1]));
    }
    store_dot(args->output, batch->at[OUTPUT] + i * out[0] + j * out[1], &sum, args->activation);
}

clarion_status reference_matmul(clarion_queue *queue, const clarion_matmul_args *args,
                                clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    if (!activation_is_known(args->activation))
        return CLARION_DECLINED;

    const clarion_view *views[] = {args->output, args->a, args->b, args->bias, RESIDUAL_OF(args)};
    for (size_t i = BIAS; i < COUNT_OF(views); i++)
        views[i] = views[i] ? views[i] : args->output;
    size_t row = args->output->rank - 2;
    walk batch;
    walk_plan(&batch, views, COUNT_OF(views), ((uint64_t)1 << row) - 1);
    WALK (&batch, NULL)
        for (int64_t i = 0; i < args->output->shape[row]; i++)
            for (int64_t j = 0; j < args->output->shape[row + 1]; j++)
                multiply_at(args, &batch, i, j);
    return CLARION_OK;
}

/* The input pixel at a row-major position in the window of the output pixel `p`. */
static coord window_pixel(const clarion_window *w, coord p, int64_t position)
{
    int64_t kernel_yx[] = {position / w->kernel[1], position % w->kernel[1]};
    for (size_t i = 0; i < 2; i++)
        p.at[IMAGE_Y + i] =
            p.at[IMAGE_Y + i] * w->stride[i] + kernel_yx[i] * w->dilation[i] - w->before[i];
    return p;
}

static bool is_inside(const clarion_view *image, coord p)
{
    return p.at[IMAGE_Y] >= 0 && p.at[IMAGE_Y] < image->shape[IMAGE_Y] && p.at[IMAGE_X] >= 0 &&
           p.at[IMAGE_X] < image->shape[IMAGE_X];
}

static void convolve_at(const clarion_conv2d_args *args, coord out)
{
    const clarion_view *weight = args->weight;
    int64_t channel = out.at[IMAGE_CHANNEL];
    int64_t inputs = weight->shape[WEIGHT_IN];
    int64_t columns = weight->shape[WEIGHT_X];
    int64_t kernel_size = weight->shape[WEIGHT_Y] * columns;
    int64_t group = channel / (weight->shape[WEIGHT_OUT] / args->groups);
    int64_t filter =
        channel_offset(channel, weight->strides[WEIGHT_OUT], args->panel, inputs * kernel_size);

    dot sum = {0};
    for (int64_t position = 0; position < kernel_size; position++) {
        coord in = window_pixel(args->window, out, position);
        for (int64_t k = 0; k < inputs; k++) {
            in.at[IMAGE_CHANNEL] = group * inputs + k;
            clarion_scalar x = is_inside(args->input, in)
                                   ? element_load(args->input, coord_offset(args->input, &in))
                                   : clarion_scalar_float(0);
            coord within = {.at = {0, k, position / columns, position % columns}};
            add_product(&sum, x, element_load(weight, filter + coord_offset(weight, &within)));
        }
    }
    const clarion_view *bias = args->bias;
    if (bias)
        add_term(&sum, element_load(bias, bias->offset + channel * bias->strides[0]));
    if (RESIDUAL_OF(args))
        add_term(&sum, element_load(args->residual, coord_offset(args->residual, &out)));
    store_dot(args->output, coord_offset(args->output, &out), &sum, args->activation);
}

clarion_status reference_conv2d(clarion_queue *queue, const clarion_conv2d_args *args,
                                clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    if (!activation_is_known(args->activation))
        return CLARION_DECLINED;
    FOR_EACH_COORD (out, args->output)
        convolve_at(args, out);
    return CLARION_OK;
}

static void pool_at(const clarion_pool2d_args *args, coord out)
{
    const clarion_window *w = args->window;
    coord corner = window_pixel(w, out, 0);
    int64_t first[2];
    int64_t end[2];
    int64_t count = 1;
    for (size_t i = 0; i < 2; i++) {
        int64_t start = corner.at[IMAGE_Y + i];
        int64_t size = args->input->shape[IMAGE_Y + i];
        first[i] = max_i64(start, 0);
        end[i] = min_i64(start + w->kernel[i], size);
        count *= args->counts_padding ? min_i64(w->kernel[i], size + w->after[i] - start)
                                      : end[i] - first[i];
    }

    clarion_scalar greatest = clarion_scalar_float(-INFINITY);
    exact_sum sum = {0};
    coord in = out;
    for (in.at[IMAGE_Y] = first[0]; in.at[IMAGE_Y] < end[0]; in.at[IMAGE_Y]++) {
        for (in.at[IMAGE_X] = first[1]; in.at[IMAGE_X] < end[1]; in.at[IMAGE_X]++) {
            clarion_scalar x = element_load(args->input, coord_offset(args->input, &in));
            greatest = greater_of(greatest, x);
            exact_sum_add(&sum, x.real);
        }
    }
    wide mean = exact_sum_total(&sum) / count;
    element_store_real(args->output, coord_offset(args->output, &out),
                       args->op == CLARION_OP_MAX_POOL2D ? greatest.real : mean);
}

clarion_status reference_pool2d(clarion_queue *queue, const clarion_pool2d_args *args,
                                clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    if (args->op != CLARION_OP_MAX_POOL2D && args->op != CLARION_OP_AVG_POOL2D)
        return CLARION_DECLINED;
    FOR_EACH_COORD (out, args->output)
        pool_at(args, out);
    return CLARION_OK;
}
