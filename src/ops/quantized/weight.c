/* <clarion/quantized.h> gives a weight's plain form, and backend/quantized.h its packed one. */
#include "ops/quantized/weight.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dispatch/params.h"
#include "ops/common/movement.h"

/* A plain weight's tensors, in the order of the ops' inputs. */
enum { CODES, SCALES, ZERO_POINTS, PARTS };

static const clarion_quantization default_format = {sizeof default_format, .bits = 4, .block = 32};

void clarion_quantization_init(clarion_quantization *format, size_t size)
{
    sized_init(format, size, &default_format);
}

clarion_status quantization_read(const clarion_quantization *format, weight_params *params)
{
    clarion_quantization whole = default_format;
    TRY(sized_read(format, &whole));
    *params = (weight_params){whole.bits, whole.block, whole.in_features, NULL};
    return CLARION_OK;
}

static clarion_status check_format(const weight_params *p)
{
    if (p->bits != 2 && p->bits != 4 && p->bits != 8)
        return REFUSE(CLARION_ERR_VALUE, "bits is %" PRId64 ", but must be 2, 4 or 8", p->bits);
    if (p->block < 16 || p->block > 256 || p->block != floor_power_of_two(p->block))
        return REFUSE(CLARION_ERR_VALUE, "block is %" PRId64 ", but must be 16, 32, 64, 128 or 256",
                      p->block);
    return CLARION_OK;
}

static clarion_status check_dtype(const char *name, const clarion_tensor *t,
                                  clarion_dtype_set allowed)
{
    if (dtype_in(t->dtype, allowed))
        return CLARION_OK;
    return REFUSE(CLARION_ERR_DTYPE, "%s is %s, but must be %s", name, dtype_name(t->dtype),
                  format_dtypes(allowed).text);
}

static clarion_status check_shape(const char *name, const clarion_tensor *t, shape wanted,
                                  const shape *codes)
{
    if (shape_equal(tensor_shape(t), &wanted))
        return CLARION_OK;
    return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must be %s for codes of %s", name,
                  format_shape(tensor_shape(t)).text, format_shape(&wanted).text,
                  format_shape(codes).text);
}

static clarion_status describe(clarion_tensor *const *parts, const weight_params *p,
                               quantized_format *format)
{
    TRY(check_format(p));
    const clarion_dtype_set bytes = CLARION_DTYPE_BIT(CLARION_U8);
    const shape *codes = tensor_shape(parts[CODES]);
    TRY(check_dtype("codes", parts[CODES], bytes));
    if (codes->rank != 3 || codes->sizes[2] != p->block * p->bits / 8)
        return REFUSE(CLARION_ERR_SHAPE,
                      "codes is %s, but must be [N, blocks, %" PRId64 "] for blocks of %" PRId64
                      " codes of %" PRId64 " bits",
                      format_shape(codes).text, p->block * p->bits / 8, p->block, p->bits);
    int64_t n = codes->sizes[0], blocks = codes->sizes[1];
    int64_t k = p->in_features ? p->in_features : blocks * p->block;
    if (k < 0 || divide_up(k, p->block) != blocks)
        return REFUSE(CLARION_ERR_VALUE,
                      "in_features is %" PRId64 ", but must end in the last of %" PRId64
                      " blocks of %" PRId64,
                      k, blocks, p->block);

    TRY(check_dtype("scales", parts[SCALES], DTYPES_QUANTIZED));
    TRY(check_shape("scales", parts[SCALES], (shape){2, {n, blocks}}, codes));
    const clarion_tensor *zeros = parts[ZERO_POINTS];
    if (zeros) {
        int64_t length = zeros->dtype == CLARION_U8 ? divide_up(blocks * p->bits, 8) : blocks;
        TRY(check_dtype("zero_points", zeros, bytes | CLARION_DTYPE_BIT(parts[SCALES]->dtype)));
        TRY(check_shape("zero_points", zeros, (shape){2, {n, length}}, codes));
    }
    *format = (quantized_format){p->bits, p->block, n, k};
    return CLARION_OK;
}

clarion_status quantized_describe(const op_call *call, const weight_params *params,
                                  quantized_format *format)
{
    if (!params->packed)
        return describe(&call->inputs[CLARION_QUANTIZED_CODES], params, format);
    *format = params->packed->format;
    return CLARION_OK;
}

clarion_status run_rewritten(const op_call *call, clarion_tensor *const *inputs, const void *params,
                             clarion_tensor *y)
{
    op_call next = *call;
    next.inputs = inputs;
    next.params = params;
    next.outputs = &y;
    clarion_status status = next.op->native(&next);
    return status == CLARION_DECLINED ? next.op->rule(&next) : status;
}

void rule_run_on_rows(rule *r, const op_call *call, clarion_tensor *const *inputs,
                      const void *params)
{
    clarion_tensor *out = call->outputs[0];
    const shape *s = tensor_shape(out);
    int64_t columns = s->sizes[s->rank - 1];
    shape matrix = {2, {shape_count(s) / columns, columns}};
    layout merged;
    bool is_direct = layout_reshape(&out->layout, &matrix, &merged);
    clarion_tensor *y =
        is_direct ? rule_view(r, out, &merged) : rule_create(r, out->dtype, &matrix);
    RULE_STEP(r, run_rewritten(call, inputs, params, y));
    if (!is_direct) {
        y = rule_reshape(r, y, s);
        RULE_STEP(r, tensor_copy(r->device, out, y));
    }
}

clarion_quantized_args quantized_args_of(const quantized_format *format)
{
    return (clarion_quantized_args){
        .size = sizeof(clarion_quantized_args),
        .bits = format->bits,
        .block = format->block,
        .in_features = format->k,
        .out_features = format->n,
    };
}

/* `t` with a last axis of size 1. */
static clarion_tensor *unsqueezed(rule *r, clarion_tensor *t)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout l = t->layout;
    layout_insert_axis(&l, l.shape.rank, 1, 0);
    return rule_view(r, t, &l);
}

/* The first `length` elements of each row, where a row is the axes of a dense `t` from `axis` on.
 */
static clarion_tensor *rows_from(rule *r, clarion_tensor *t, size_t axis, int64_t length)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout l = t->layout;
    l.shape.rank = axis + 1;
    l.shape.sizes[axis] = length;
    l.strides[axis] = 1;
    return rule_view(r, t, &l);
}

/* The u8 codes [..., count] that each element of `t` holds, from its lowest bits up. */
static clarion_tensor *split_fields(rule *r, clarion_tensor *t, int64_t count, int64_t width)
{
    if (r->status != CLARION_OK)
        return NULL;
    shape s = *tensor_shape(t);
    s.sizes[s.rank++] = count;
    clarion_tensor *fields = rule_create(r, CLARION_U8, &s), *whole = unsqueezed(r, t);
    clarion_tensor *i = rule_cast(r, rule_iota(r, &(shape){1, {count}}), t->dtype);
    clarion_tensor *bits = rule_int(r, width), *mask = rule_int(r, (1 << width) - 1);
    RULE_STORE(r, fields, "bitwise_and(shift_right(whole, i * bits), mask)", whole, i, bits, mask);
    return fields;
}

clarion_tensor *rule_dequantize(rule *r, const quantized_format *format, clarion_tensor *words,
                                clarion_tensor *scales, clarion_tensor *zero_points)
{
    if (r->status != CLARION_OK)
        return NULL;
    shape blocks = *tensor_shape(scales);
    blocks.sizes[blocks.rank++] = format->block;
    clarion_tensor *fields = split_fields(r, words, WORD_BITS / format->bits, format->bits);
    clarion_tensor *code = rule_reshape(r, fields, &blocks), *scale = unsqueezed(r, scales);
    clarion_tensor *zero =
        zero_points ? unsqueezed(r, zero_points) : rule_int(r, 1 << (format->bits - 1));
    clarion_tensor *weight = rule_create(r, CLARION_F32, &blocks);
    RULE_STORE(r, weight, "(cast(code, f32) - zero) * scale", code, zero, scale);
    return rows_from(r, weight, blocks.rank - 2, format->k);
}

/* The codes as i32 [N, words]. Only those that do not lie as aligned words are copied. */
static clarion_tensor *words_of(rule *r, clarion_tensor *codes)
{
    const int64_t word = WORD_BITS / 8, *sizes = tensor_shape(codes)->sizes;
    if (!layout_is_row_major(&codes->layout) || codes->layout.offset % word != 0 ||
        (uintptr_t)codes->storage->host % word != 0) {
        clarion_tensor *dense = rule_create(r, CLARION_U8, tensor_shape(codes));
        RULE_STEP(r, tensor_copy(r->device, dense, codes));
        codes = dense;
    }
    if (r->status != CLARION_OK)
        return NULL;
    layout l = layout_row_major(&(shape){2, {sizes[0], sizes[1] * sizes[2] / word}});
    l.offset = codes->layout.offset / word;
    clarion_tensor **words = rule_output(r);
    RULE_STEP(r, tensor_create_on(codes->storage, CLARION_I32, &l, words));
    return *words;
}

/* Copy rows [N, length] into panels [panels, length, 16]. */
static void fill_panels(rule *r, clarion_tensor *panels, clarion_tensor *rows)
{
    if (r->status != CLARION_OK)
        return;
    const shape *s = tensor_shape(rows);
    rule_copy_panels(r, rule_view(r, panels, &(layout){*s, {1, PANEL}, panels->layout.offset}),
                     rows, PANEL, true);
}

/* Panels of rows of this length, from byte `*end` of `room` on. They move that to their own end. */
static clarion_tensor *place_panels(rule *r, clarion_tensor *room, int64_t *end,
                                    clarion_dtype dtype, int64_t panels, int64_t length)
{
    layout l = layout_row_major(&(shape){3, {panels, length, PANEL}});
    l.offset = *end / dtype_size(dtype);
    *end += shape_count(&l.shape) * dtype_size(dtype);
    clarion_tensor **placed = rule_output(r);
    RULE_STEP(r, tensor_create_on(room->storage, dtype, &l, placed));
    return *placed;
}

static clarion_packed_weight pack(rule *r, clarion_tensor *const *parts, quantized_format f)
{
    clarion_tensor *zeros = parts[ZERO_POINTS];
    int64_t panels = divide_up(f.n, PANEL), blocks = divide_up(f.k, f.block), end = 0;
    int64_t block_bytes = f.block * f.bits / 8 + dtype_size(parts[SCALES]->dtype) +
                          (zeros ? dtype_size(zeros->dtype) : 0);
    clarion_tensor *room =
        rule_create(r, CLARION_U8, &(shape){3, {panels * PANEL, blocks, block_bytes}});
    r->status = failing_as("the packed weight", r->status);

    clarion_packed_weight w = {CLARION_OP_QUANTIZED_LINEAR, .panel = PANEL, .format = f};
    w.tensor =
        place_panels(r, room, &end, CLARION_I32, panels, blocks * f.block * f.bits / WORD_BITS);
    w.scales = place_panels(r, room, &end, parts[SCALES]->dtype, panels, blocks);
    w.zero_points = zeros ? place_panels(r, room, &end, zeros->dtype, panels, blocks) : NULL;
    if (r->status != CLARION_OK || tensor_is_empty(w.tensor))
        return w;

    if (f.n % PANEL != 0)
        RULE_STEP(r, tensor_fill(r->device, room, clarion_scalar_int(0)));
    fill_panels(r, w.tensor, words_of(r, parts[CODES]));
    fill_panels(r, w.scales, parts[SCALES]);
    if (zeros && zeros->dtype == CLARION_U8 && f.bits < 8)
        zeros = rows_from(r, split_fields(r, zeros, 8 / f.bits, f.bits), 1, blocks);
    if (zeros)
        fill_panels(r, w.zero_points, zeros);
    return w;
}

clarion_packed_weight rule_pack_quantized(rule *r, const op_call *call, const weight_params *params)
{
    if (params->packed)
        return *params->packed;
    quantized_format format;
    RULE_STEP(r, quantized_describe(call, params, &format));
    if (r->status != CLARION_OK)
        return (clarion_packed_weight){0};
    return pack(r, &call->inputs[CLARION_QUANTIZED_CODES], format);
}

static clarion_status pack_to_keep(clarion_device *device, clarion_tensor *const *parts,
                                   const clarion_quantization *given,
                                   clarion_packed_weight **packed)
{
    static const char *const names[PARTS] = {"codes", "scales", "zero_points"};
    for (size_t i = 0; i < PARTS && parts[i]; i++) {
        TRY(tensor_check_device(parts[i], device, names[i]));
        TRY(storage_prepare(parts[i]->storage, device, CLARION_ACCESS_READ));
    }
    weight_params params;
    quantized_format format;
    TRY(quantization_read(given, &params));
    TRY(describe(parts, &params, &format));

    clarion_packed_weight *made = malloc(sizeof *made);
    if (!made)
        return REFUSE_MEMORY();
    rule r = rule_begin(device);
    *made = pack(&r, parts, format);
    clarion_tensor_retain(made->tensor);
    clarion_tensor_retain(made->scales);
    clarion_tensor_retain(made->zero_points);
    clarion_status status = rule_end(&r);
    if (status == CLARION_OK)
        *packed = made;
    else
        clarion_packed_weight_release(made);
    return status;
}

clarion_status clarion_quantized_pack(clarion_device *device, clarion_tensor *codes,
                                      clarion_tensor *scales, clarion_tensor *zero_points,
                                      const clarion_quantization *format,
                                      clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(codes);
    REQUIRE(scales);
    REQUIRE(packed);
    return failing_as(__func__,
                      pack_to_keep(device, INPUTS(codes, scales, zero_points), format, packed));
}
