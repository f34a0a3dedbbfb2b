#include "onnxruntime/passes/pack_quantized.h"

#include <stdlib.h>
#include <string.h>

/* So many rows are transposed together, to read whole cache lines. */
enum { ROW_TILE = 64 };

/* A matrix's rows in Clarion's layout: unsigned numbers, and then zeros up to `row_bytes`. */
typedef struct row_format {
    int64_t columns;
    int64_t row_bytes;
} row_format;

static bool is_signed(const bit_matrix *m)
{
    return m->source->dtype == CLARION_I8;
}

static bool has_layout(const bit_matrix *m, row_format to)
{
    return m->source && !is_signed(m) && m->column_stride == 1 &&
           m->row_stride * m->bits == 8 * to.row_bytes;
}

static void copy_number(uint8_t *to, size_t to_bit, const uint8_t *from, size_t from_bit,
                        size_t bits, unsigned sign)
{
    if (bits > 8) {
        memcpy(to + to_bit / 8, from + from_bit / 8, bits / 8);
        return;
    }
    unsigned number = (unsigned)(from[from_bit / 8] >> from_bit % 8) & ((1U << bits) - 1);
    to[to_bit / 8] |= (uint8_t)((number ^ sign) << to_bit % 8);
}

/* `bytes` is zeroed. Flipping the sign bit of a signed number adds 2^(bits - 1) to it. */
static void rearrange(uint8_t *bytes, row_format to, const bit_matrix *m, int64_t rows)
{
    const bit_matrix from = *m;
    const uint8_t *data = from.source->data;
    unsigned sign = is_signed(m) ? 1U << (from.bits - 1) : 0;
    for (int64_t tile = 0; tile < rows; tile += ROW_TILE) {
        for (int64_t k = 0; k < to.columns; k++) {
            for (int64_t n = tile; n < min_i64(tile + ROW_TILE, rows); n++)
                copy_number(bytes, (size_t)(8 * n * to.row_bytes + k * from.bits), data,
                            (size_t)((n * from.row_stride + k * from.column_stride) * from.bits),
                            (size_t)from.bits, sign);
        }
    }
}

/* Fill `count` rows of a tensor, from `first`. An absent matrix is all zeros. */
static void write_rows(op_context *ctx, clarion_tensor *all, int64_t first, int64_t count,
                       const bit_matrix *m, int64_t columns)
{
    clarion_tensor *rows = ctx_slice(ctx, all, 0, first, first + count, 1);
    if (ctx->status)
        return;
    size_t size = (size_t)clarion_tensor_numel(rows) * clarion_tensor_itemsize(rows);
    row_format to = {columns, (int64_t)size / count};
    if (has_layout(m, to)) {
        ctx_check(ctx, clarion_tensor_write(ctx->device, rows, m->source->data, size));
        return;
    }
    uint8_t *bytes = calloc(size, 1);
    if (!bytes) {
        ctx->status = OUT_OF_MEMORY();
        return;
    }
    if (m->source)
        rearrange(bytes, to, m, count);
    ctx_check(ctx, clarion_tensor_write(ctx->device, rows, bytes, size));
    free(bytes);
}

static clarion_tensor *create(op_context *ctx, clarion_dtype dtype, shape s)
{
    return CALL(ctx, clarion_tensor_create, dtype, s.sizes, s.rank);
}

void pack_quantized(op_context *ctx, clarion_packed_weight **packed)
{
    const layer *l = ctx->node->layer;
    const clarion_quantization *format = &l->quantized.format;
    int64_t rows = layer_merged_channels(l), blocks = quantized_weight_blocks(&l->quantized);
    clarion_dtype zero_dtype = quantized_weight_zero_dtype(&l->quantized);
    int64_t zero_columns = zero_dtype == CLARION_U8 ? divide_up(blocks * format->bits, 8) : blocks;

    clarion_tensor *codes =
        create(ctx, CLARION_U8, (shape){3, {rows, blocks, format->block * format->bits / 8}});
    clarion_tensor *scales =
        create(ctx, l->quantized.scales.source->dtype, (shape){2, {rows, blocks}});
    clarion_tensor *zeros =
        zero_dtype ? create(ctx, zero_dtype, (shape){2, {rows, zero_columns}}) : NULL;
    for (int64_t first = 0; l; first += layer_channels(l), l = l->next) {
        const quantized_weight *w = &l->quantized;
        write_rows(ctx, codes, first, w->rows, &w->codes, format->in_features);
        write_rows(ctx, scales, first, w->rows, &w->scales, blocks);
        if (zeros)
            write_rows(ctx, zeros, first, w->rows, &w->zero_points, blocks);
        value_page_out(w->codes.source);
        value_page_out(w->scales.source);
    }
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_quantized_pack(ctx->device, codes, scales, zeros, format, packed));
}

static void add_matrix(digest *key, const bit_matrix *m)
{
    if (!m->source)
        return;
    const int64_t form[] = {m->source->dtype, m->bits, m->row_stride, m->column_stride};
    digest_add(key, form, sizeof form);
    digest_add(key, value_bytes_digest(m->source), sizeof(digest));
}

void add_quantized_weight(digest *key, const quantized_weight *w)
{
    const int64_t sizes[] = {w->rows, w->format.in_features, w->format.block,
                             quantized_weight_zero_dtype(w)};
    digest_add(key, sizes, sizeof sizes);
    add_matrix(key, &w->codes);
    add_matrix(key, &w->scales);
    add_matrix(key, &w->zero_points);
}
