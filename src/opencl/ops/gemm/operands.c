#include "opencl/ops/gemm/operands.h"

#include "core/scalar.h"

int64_t register_lanes(const clarion_queue *queue, clarion_dtype dtype)
{
    enum { MIN_BYTES = 16, MAX_BYTES = 64 };
    int64_t bytes = floor_power_of_two(queue->device->native_vector_bytes);
    return max_i64(min_i64(bytes, MAX_BYTES), MIN_BYTES) / dtype_size(dtype_compute(dtype));
}

/* A clamp has no flag of its own. Here it says that the bounds are in order, and so not NaN. */
static bool flag_of(const clarion_activation *activation)
{
    if (activation && activation->op == CLARION_OP_CLAMP)
        return activation->attributes[0] <= activation->attributes[1];
    return activation && activation->flag;
}

operands_variant operands_choose(const clarion_queue *queue,
                                 const clarion_dtype dtypes[OPERAND_COUNT],
                                 const clarion_activation *activation, int64_t max_offset)
{
    enum { GPU_WIDTH = 4 };
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    operands_variant v = {
        .activation = activation ? activation->op : 0,
        .flag = flag_of(activation),
        .width = (uint8_t)(is_cpu ? register_lanes(queue, dtypes[OPERAND_OUT]) : GPU_WIDTH),
        .index_bits = !is_cpu && max_offset < MAX_NARROW_OFFSET ? 32 : 64,
    };
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        v.dtypes[i] = (uint8_t)dtypes[i];
    return v;
}

void operands_widen(operands_variant *v, const clarion_queue *queue, int operand)
{
    if (queue->schedule == SCHEDULE_GPU && dtype_in(v->dtypes[operand], DTYPES_HALF))
        v->width = (uint8_t)min_i64(2 * (int64_t)v->width, queue->profile->max_lanes);
}

void operands_align(operands_variant *v, const clarion_queue *queue, int operand,
                    const clarion_buffer *buffer, int64_t offsets)
{
    if (queue->schedule == SCHEDULE_GPU && offsets % v->width == 0 &&
        buffer->alignment >= v->width * dtype_size(v->dtypes[operand]))
        v->aligned |= (uint8_t)(1 << operand);
}

static void bind(source *s, const char *name, const operands_variant *v, int operand)
{
    char strided[32];
    snprintf(strided, sizeof strided, "%s_STRIDED", name);
    clarion_dtype dtype = v->dtypes[operand];
    bool is_aligned = v->aligned >> operand & 1;
    storage_bind(s, name, dtype, is_aligned ? ACCESS_ALIGNED : ACCESS_CONTIGUOUS);
    storage_bind(s, strided, dtype, ACCESS_STRIDED);
    source_printf(s, "#define %s_IS_ALIGNED %d\n", name, is_aligned);
    storage_bind_stored(s, name, dtype);
}

static void write_activation(source *s, const operands_variant *v)
{
    const elementwise_row *row = elementwise_find(v->activation);
    if (!row) {
        source_define(s, "ACTIVATE(x, n)", "(x)");
        return;
    }
    /* With ordered bounds, and no -0 to preserve in a sum, a min and a max can replace clamp. */
    if (row->op == CLARION_OP_CLAMP && v->flag) {
        source_define(s, "ACTIVATE(x, n)", "FN(between)(x, n.at[0], n.at[1])");
        return;
    }
    source_include_op(s, row->name, operands_sum_type(v));
    source_printf(s, "#define ACTIVATE(x, n) FN(op_%s)(x", row->name);
    for (size_t i = 0; i < row->number_count; i++)
        source_printf(s, ", (vector_t)n.at[%zu]", i);
    source_printf(s, "%s)\n", !row->has_flag ? "" : v->flag ? ", true" : ", false");
}

void operands_write(source *s, const operands_variant *v)
{
    bool has_bias = v->dtypes[OPERAND_BIAS] != CLARION_DTYPE_NONE;
    bool has_residual = v->dtypes[OPERAND_RESIDUAL] != CLARION_DTYPE_NONE;
    source_start(s, v->width, v->index_bits);
    source_define_int(s, "IS_INTEGER", dtype_in(operands_sum_type(v), DTYPES_INT));
    source_define_int(s, "HAS_BIAS", has_bias);
    source_define_int(s, "HAS_RESIDUAL", has_residual);
    bind(s, "A", v, OPERAND_A);
    bind(s, "B", v, OPERAND_B);
    bind(s, "OUT", v, OPERAND_OUT);
    bind(s, "BIAS", v, has_bias ? OPERAND_BIAS : OPERAND_A);
    bind(s, "RESIDUAL", v, has_residual ? OPERAND_RESIDUAL : OPERAND_A);
    source_include_op(s, "add", operands_sum_type(v));
    write_activation(s, v);
}

void operands_write_image(source *s, const operands_variant *v, int operand)
{
    bind(s, "IMAGE", v, operand);
}

kernel_arg activation_pack(activation_args *numbers, const operands_variant *v,
                           const clarion_activation *activation)
{
    size_t size = (size_t)dtype_size(operands_sum_type(v));
    for (size_t i = 0; i < COUNT_OF(numbers->room); i++)
        scalar_store(clarion_scalar_float(activation ? activation->attributes[i] : 0),
                     operands_sum_type(v), (char *)numbers->room + i * size);
    return (kernel_arg){COUNT_OF(numbers->room) * size, numbers->room};
}

int64_t window_coordinates(const clarion_view *image, const clarion_window *window, size_t i)
{
    enum { MAX_LANES = 16 };
    return window->before[i] + image->shape[IMAGE_Y + i] + window->after[i] +
           MAX_LANES * window->stride[i];
}

int64_t window_overhang(const clarion_view *image, const clarion_window *window)
{
    double offsets = 0;
    for (size_t i = 0; i < 2; i++)
        offsets += (double)window_coordinates(image, window, i) *
                   (double)abs_i64(image->strides[IMAGE_Y + i]);
    return offsets < (double)MAX_ELEMENTS ? (int64_t)offsets : MAX_ELEMENTS;
}

int64_t view_max_offset(const clarion_view *view)
{
    int64_t last = view->offset;
    for (size_t axis = 0; axis < view->rank; axis++)
        last += (view->shape[axis] - 1) * max_i64(view->strides[axis], 0);
    return last;
}
