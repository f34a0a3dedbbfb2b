#include "onnxruntime/graph/quantized_weight.h"

#include "onnxruntime/graph/int8.h"

static const char bad_shapes[] = "the shapes of its weight's parts are unknown, or do not agree";

static bool has_known_shape(const value *v)
{
    bool is_known = v && v->has_rank;
    for (size_t d = 0; is_known && d < v->shape.rank; d++)
        is_known = v->shape.sizes[d] >= 0;
    clarion_message unused;
    return is_known && shape_check(&v->shape, &unused) == CLARION_OK;
}

static bool is_matrix(const value *v)
{
    return has_known_shape(v) && v->shape.rank == 2;
}

static int64_t bits_of(const value *v)
{
    return v->is_4_bit ? 4 : 8 * (int64_t)dtype_size(v->dtype);
}

static const char *set_format(quantized_weight *w, int64_t rows, int64_t columns, int64_t bits,
                              int64_t block)
{
    *w = (quantized_weight){.format = {sizeof w->format, bits, block, columns}, .rows = rows};
    if (bits != 2 && bits != 4 && bits != 8)
        return "its weight does not have 2, 4 or 8 bits";
    if (block < 16 || block > 256 || (block & (block - 1)))
        return "its blocks are not of 16, 32, 64, 128 or 256";
    if (min_i64(rows, columns) < 1 || max_i64(rows, columns) > INT32_MAX)
        return "its weight is empty or too large";
    return NULL;
}

/* Rows that each start at a whole byte, in a value of any shape. False if it has another size. */
static bool view_rows(bit_matrix *m, value *v, int64_t rows, int64_t columns, int64_t bits)
{
    int64_t row_bits = round_up(columns * bits, 8);
    *m = (bit_matrix){v, bits, row_bits / bits, 1};
    return has_known_shape(v) && shape_count(&v->shape) * bits_of(v) / 8 == rows * (row_bits / 8);
}

/* ONNX Runtime's own form, where a u8 tensor holds several codes in each byte. */
static const char *describe_bytes(quantized_weight *w, value *codes, value *scales, value *zeros)
{
    int64_t blocks = quantized_weight_blocks(w), bits = w->format.bits;
    if (!codes || codes->dtype != CLARION_U8 || !scales)
        return "its codes are not u8, or it has no scales";
    if (zeros && zeros->dtype != CLARION_U8 && zeros->dtype != scales->dtype)
        return "its zero points are neither u8 nor of the dtype of its scales";
    bool fits = view_rows(&w->codes, codes, w->rows, blocks * w->format.block, bits) &&
                view_rows(&w->scales, scales, w->rows, blocks, bits_of(scales));
    if (fits && zeros)
        fits = view_rows(&w->zero_points, zeros, w->rows, blocks,
                         zeros->dtype == CLARION_U8 ? bits : bits_of(zeros));
    return fits ? NULL : bad_shapes;
}

/* A matrix with `columns` along `axis`. False if it has another shape. */
static bool view_elements(bit_matrix *m, value *v, int64_t rows, int64_t columns, size_t axis)
{
    if (!is_matrix(v))
        return false;
    *m = (bit_matrix){v, bits_of(v), axis ? columns : 1, axis ? 1 : rows};
    return v->shape.sizes[axis] == columns && v->shape.sizes[1 - axis] == rows;
}

/* ONNX's form, where each element is a code, and the blocks lie along `axis`. */
static const char *describe_elements(quantized_weight *w, value *codes, value *scales, value *zeros,
                                     size_t axis, int64_t block)
{
    const int64_t *sizes = codes->shape.sizes;
    const char *obstacle = set_format(w, sizes[1 - axis], sizes[axis], bits_of(codes), block);
    if (obstacle)
        return obstacle;
    int64_t blocks = quantized_weight_blocks(w);
    w->is_zero_based = true;
    w->is_column_major = axis == 0;
    if (!view_elements(&w->codes, codes, w->rows, sizes[axis], axis) ||
        !view_elements(&w->scales, scales, w->rows, blocks, axis) ||
        (zeros && !view_elements(&w->zero_points, zeros, w->rows, blocks, axis)))
        return bad_shapes;
    return quantized_weight_is_constant(w) ? NULL : "its weight is no constant";
}

static const char *describe_matmul(const node *n, quantized_weight *w)
{
    const char *obstacle =
        set_format(w, attribute_int(n, "N", 0), attribute_int(n, "K", 0),
                   attribute_int(n, "bits", 4), attribute_int(n, "block_size", 0));
    if (obstacle)
        return obstacle;
    if (attribute_int(n, "weight_prepacked", 0))
        return "its weight is packed for another provider";
    return describe_bytes(w, node_input(n, 1), node_input(n, 2), node_input(n, 3));
}

static const char *describe_gather(const node *n, quantized_weight *w)
{
    value *data = n->inputs[0], *scales = node_input(n, 2), *zeros = node_input(n, 3);
    int64_t gathered = attribute_int(n, "gather_axis", 0);
    int64_t blocked = attribute_int(n, "quantize_axis", 1);
    int64_t bits = attribute_int(n, "bits", 4), block = attribute_int(n, "block_size", 128);
    if (!is_matrix(data) || !node_input(n, 1) || (gathered != 0 && gathered != -2) ||
        (blocked != 1 && blocked != -1))
        return "it does not gather the rows of a matrix with blocks along them";
    if (data->is_4_bit)
        return describe_elements(w, data, scales, zeros, 1, block);

    int64_t columns = data->shape.sizes[1] * 8 / max_i64(bits, 1);
    const char *obstacle = set_format(w, data->shape.sizes[0], columns, bits, block);
    if (obstacle)
        return obstacle;
    if (columns % block)
        return "its u8 rows end within a block";
    /* An embedding that is tied to the last MatMulNBits reshapes that node's codes. */
    if (node_is(data->producer, "Reshape") && data->producer->inputs[0]->is_constant)
        data = data->producer->inputs[0];
    return describe_bytes(w, data, scales, zeros);
}

static const char *describe_dequantize(const node *n, quantized_weight *w)
{
    value *codes = n->inputs[0], *scales = node_input(n, 1);
    int64_t axis = attribute_int(n, "axis", 1), block = attribute_int(n, "block_size", 0);
    if (!is_matrix(codes) || axis < -2 || axis > 1 || !block)
        return "its input is no matrix in blocks";
    if (!scales || scales->dtype != n->outputs[0]->dtype)
        return "its result does not have the dtype of its scales";
    return describe_elements(w, codes, scales, node_input(n, 2), (size_t)(axis + 2) % 2, block);
}

const char *quantized_weight_describe(const node *n, quantized_weight *w)
{
    if (node_is(n, "DequantizeLinear"))
        return describe_dequantize(n, w);
    return node_is(n, MICROSOFT("MatMulNBits")) ? describe_matmul(n, w) : describe_gather(n, w);
}

static bit_matrix view_channels(value *v)
{
    return v ? (bit_matrix){v, bits_of(v), is_per_tensor(v) ? 0 : 1, 0} : (bit_matrix){0};
}

bool quantized_weight_by_channels(const node *n, bool is_transposed, quantized_weight *w)
{
    enum { BLOCK = 128 };
    size_t axis = is_transposed;
    value *codes = dequantizes_channels(n, 1 - axis) ? n->inputs[0] : NULL;
    quantized_weight made;
    if (!is_matrix(codes) || set_format(&made, codes->shape.sizes[1 - axis],
                                        codes->shape.sizes[axis], bits_of(codes), BLOCK))
        return false;
    view_elements(&made.codes, codes, made.rows, made.format.in_features, axis);
    made.scales = view_channels(n->inputs[1]);
    made.zero_points = view_channels(node_input(n, 2));
    made.is_zero_based = true;
    *w = made;
    return true;
}

bool quantized_weight_is_constant(const quantized_weight *w)
{
    const value *zeros = w->zero_points.source;
    return w->codes.source->is_constant && w->scales.source->is_constant &&
           (!zeros || zeros->is_constant);
}

/* Clarion's codes are unsigned, so a signed one gains 2^(bits - 1), the default zero point. */
clarion_dtype quantized_weight_zero_dtype(const quantized_weight *w)
{
    const value *zeros = w->zero_points.source;
    if (zeros)
        return dtype_in(zeros->dtype, DTYPES_FLOAT) ? zeros->dtype : CLARION_U8;
    bool has_default = !w->is_zero_based || w->codes.source->dtype == CLARION_I8;
    return has_default ? CLARION_DTYPE_NONE : CLARION_U8;
}
