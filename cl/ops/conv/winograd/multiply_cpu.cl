/*
 * The second launch of Winograd's method. A work-item makes one block of tiles in one panel of the
 * output channels.
 *
 * It transforms the weights itself, a chunk of K at a time. That is about as fast as reading
 * transformed ones from memory, of which they would take up to four times as much.
 */
#include "ops/conv/winograd/tiles.cl"
#include "ops/gemm/epilogue.cl"

#define PANEL (TILE_VECTORS * WIDTH)
#define TAPS_Y (IS_SQUARE ? MAX_TAPS : 1)

/* In a square these are constants. */
#define SEGMENT_TAPS(axis) (IS_SQUARE ? SQUARE_TAPS : (int)(axis).segment_taps)
#define TILE_OUTPUTS(axis) (POINTS + 1 - SEGMENT_TAPS(axis))

/* Between the positions of the transformed weights. The spare row spreads them over the cache. */
INLINE index_t weight_plane(const winograd_args *p)
{
    return (p->chunk_k + 1) * TILE_VECTORS;
}

/* `count` vectors of a segment, in which the window has `rows` by `columns` taps. */
INLINE void transform_segment(__local vector_t *to, const __global B_t *weight,
                              const winograd_args *p, int count, int rows, int columns)
{
    index_t plane = weight_plane(p), y_stride = p->y.weight_stride, x_stride = p->x.weight_stride;
    int taps = SEGMENT_TAPS(p->x);
    NO_UNROLL
    for (int v = 0; v < count; v++, weight += WIDTH) {
        vector_t lines[POINTS_Y][POINTS];
        UNROLL
        for (int j = 0; j < MAX_TAPS; j++) {
            vector_t column[POINTS];
            UNROLL
            for (int i = 0; i < TAPS_Y; i++)
                column[i] = i < rows && j < columns
                                ? LOAD_B(weight + i * y_stride + j * x_stride, 1, WIDTH)
                                : 0;
            if (IS_SQUARE)
                transform_weight(column, SQUARE_TAPS);
            UNROLL
            for (int i = 0; i < POINTS_Y; i++)
                lines[i][j] = column[i];
        }
        __local vector_t *next = to + v;
        UNROLL
        for (int i = 0; i < POINTS_Y; i++) {
            transform_weight(lines[i], taps);
            UNROLL
            for (int j = 0; j < POINTS; j++, next += plane)
                *next = lines[i][j];
        }
    }
}

/* K from `k` to below `end`, into [position, k, vector]. */
OUT_OF_LINE void transform_weights(__local vector_t *to, const __global B_t *weight,
                                   const winograd_args *p, index_t k, index_t end)
{
    while (k < end) {
        index_t segment = k, channel = split_off(&segment, p->channels);
        index_t kx = split_off(&segment, p->x.segments) * p->x.segment_taps;
        index_t ky = segment * p->y.segment_taps, count = least(p->channels - channel, end - k);
        transform_segment(
            to, weight + ky * p->y.weight_stride + kx * p->x.weight_stride + channel * PANEL, p,
            count * TILE_VECTORS, least(p->y.kernel_size - ky, TAPS_Y),
            least(p->x.kernel_size - kx, SEGMENT_TAPS(p->x)));
        to += count * TILE_VECTORS;
        k += count;
    }
}

/* One position's GEMM, for one chunk of K. Its sums are [tile, position, vector]. */
typedef struct {
    const __global lane_t *input;
    const __local vector_t *weights;
    __local vector_t *sums;
    index_t row_stride;
    int k_count;
    bool resumes;
} product;

/* `rows` is a constant, so that every sum has a register. Those past `last` repeat it. */
INLINE void multiply_rows(const product *t, int rows, int last)
{
    vector_t sums[TILE_ROWS][TILE_VECTORS];
    UNROLL
    for (int i = 0; i < TILE_ROWS * TILE_VECTORS; i++)
        sums[i / TILE_VECTORS][i % TILE_VECTORS] = 0;

    const __global lane_t *input = t->input, *ahead = input + rows * t->row_stride;
    const __local vector_t *weights = t->weights;
    NO_UNROLL
    for (int k = 0; k < t->k_count; k += 2, input += 2, weights += 2 * TILE_VECTORS) {
        FETCH_NEAR(ahead);
        ahead += 2 * rows;
        UNROLL
        for (int step = 0; step < 2; step++) {
            UNROLL
            for (int r = 0; r < rows; r++) {
                vector_t left = input[least(r, last) * t->row_stride + step];
                UNROLL
                for (int v = 0; v < TILE_VECTORS; v++)
                    sums[r][v] = multiply_add(left, weights[step * TILE_VECTORS + v], sums[r][v]);
            }
        }
    }

    UNROLL
    for (int i = 0; i < rows * TILE_VECTORS; i++) {
        int r = i / TILE_VECTORS, v = i % TILE_VECTORS;
        __local vector_t *total = t->sums + r * POSITIONS * TILE_VECTORS + v;
        *total = t->resumes ? *total + sums[r][v] : sums[r][v];
    }
}

/* In as few steps as can be, of nearly equal heights. */
OUT_OF_LINE void multiply_position(product t, int tiles)
{
    for (int steps = (tiles + TILE_ROWS - 1) / TILE_ROWS; steps > 0; steps--) {
        int rows = tiles > steps * (TILE_ROWS - 1)   ? TILE_ROWS
                   : tiles > steps * (TILE_ROWS - 2) ? TILE_ROWS - 1
                                                     : TILE_ROWS - 2;
        if (rows == TILE_ROWS)
            multiply_rows(&t, TILE_ROWS, TILE_ROWS - 1);
        else if (rows == TILE_ROWS - 1)
            multiply_rows(&t, TILE_ROWS - 1, TILE_ROWS - 2);
        else
            multiply_rows(&t, TILE_ROWS - 2, tiles - 1);
        tiles -= rows;
        t.input += rows * t.row_stride;
        t.sums += rows * POSITIONS * TILE_VECTORS;
    }
}

/* A tile's sums become its outputs, in place. Returns whether all are finite. */
INLINE bool transform_sums(__local vector_t *sums, const winograd_args *p)
{
    int rows = IS_SQUARE ? TILE_OUTPUTS(p->y) : 1, columns = TILE_OUTPUTS(p->x);
    vector_t total = 0;
    NO_UNROLL
    for (int v = 0; v < TILE_VECTORS; v++, sums++) {
        vector_t lines[POINTS_Y][POINTS];
        UNROLL
        for (int j = 0; j < POINTS; j++) {
            vector_t column[POINTS];
            UNROLL
            for (int i = 0; i < POINTS_Y; i++)
                column[i] = sums[(i * POINTS + j) * TILE_VECTORS];
            if (IS_SQUARE)
                transform_output(column, rows);
            UNROLL
            for (int i = 0; i < rows; i++)
                lines[i][j] = column[i];
        }
        UNROLL
        for (int i = 0; i < rows; i++) {
            transform_output(lines[i], columns);
            vector_t of_line = 0;
            UNROLL
            for (int j = 0; j < (IS_SQUARE ? columns : POINTS - 1); j++) {
                sums[(i * POINTS + j) * TILE_VECTORS] = lines[i][j];
                of_line += lines[i][j];
            }
            total += of_line;
        }
    }
    return all(fabs(total) < REAL_INFINITY);
}

/* One output, from the definition. */
INLINE void sum_directly(__local vector_t *to, const __global A_t *image,
                         const __global B_t *weight, const winograd_args *p, index_t y, index_t x)
{
    vector_t sums[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < TILE_VECTORS; v++)
        sums[v] = 0;
    NO_UNROLL
    for (index_t tap = 0; tap < p->y.kernel_size * p->x.kernel_size; tap++) {
        index_t ky = tap, kx = split_off(&ky, p->x.kernel_size);
        index_t row = input_coordinate(&p->y, y, ky), column = input_coordinate(&p->x, x, kx);
        bool is_inside = is_in_image(&p->y, row) && is_in_image(&p->x, column);
        const __global A_t *pixel = image + row * p->y.image_stride + column * p->x.image_stride;
        const __global B_t *taps = weight + ky * p->y.weight_stride + kx * p->x.weight_stride;
        NO_UNROLL
        for (index_t channel = 0; channel < p->channels; channel++, taps += PANEL) {
            vector_t left = is_inside ? LOAD_A_STRIDED(pixel + channel, 0, 1) : 0;
            UNROLL
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[v] = multiply_add(left, LOAD_B(taps + v * WIDTH, 1, WIDTH), sums[v]);
        }
    }
    UNROLL
    for (int v = 0; v < TILE_VECTORS; v++)
        to[v] = sums[v];
}

/* The operands, at a panel's first channel. */
typedef struct {
    const __global A_t *image;
    const __global B_t *weight;
    __global OUT_t *out;
    const __global RESIDUAL_t *residual;
    vector_t bias[TILE_VECTORS];
    activation_args attributes;
    int channels;
} panel_operands;

OUT_OF_LINE void sum_tile_directly(__local vector_t *sums, const panel_operands *o,
                                   const winograd_args *p, tile_corner corner)
{
    NO_UNROLL
    for (index_t i = 0; i < p->y.tile_outputs; i++) {
        NO_UNROLL
        for (index_t j = 0; j < p->x.tile_outputs; j++)
            sum_directly(sums + (i * POINTS + j) * TILE_VECTORS,
                         o->image + corner.image * p->image.batch_stride, o->weight, p,
                         corner.y + i * p->y.dilation, corner.x + j * p->x.dilation);
    }
}

/* The outputs of a tile that are in row y of the result. */
INLINE void store_line(const __local vector_t *sums, const panel_operands *o,
                       const winograd_args *p, tile_corner corner, index_t y)
{
    const winograd_axis *a = &p->x;
    __global OUT_t *out = o->out + corner.image * p->out.batch_stride + y * p->y.out_stride;
    const __global RESIDUAL_t *residual =
        o->residual + corner.image * p->residual.batch_stride + y * p->y.residual_stride;
    index_t out_stride = a->out_stride, residual_stride = a->residual_stride;
    index_t channel_stride = p->residual.channel_stride, dilation = a->dilation;
    index_t end = least(corner.x + TILE_OUTPUTS(*a) * dilation, a->outputs);
    index_t ahead = pixels_ahead(p);
    int channels = o->channels;
    NO_UNROLL
    for (index_t x = corner.x; x < end; x += dilation, sums += TILE_VECTORS) {
        UNROLL
        for (int i = 0; i < PANEL; i += CACHE_LINE / sizeof(lane_t)) {
            FETCH_FAR(out + (x + ahead) * out_stride + i);
            if (HAS_RESIDUAL)
                FETCH_FAR(residual + (x + ahead) * residual_stride + i);
        }
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            if (v * WIDTH < channels)
                epilogue_store(sums[v], o->bias[v],
                               epilogue_load_residual(residual + x * residual_stride +
                                                          v * WIDTH * channel_stride,
                                                      channel_stride, WIDTH),
                               o->attributes, out + x * out_stride + v * WIDTH, 1, WIDTH);
    }
}

/*
 * The transforms spread a NaN or an infinity over a whole tile, and may overflow where the
 * definition does not. Such a tile is summed again.
 */
OUT_OF_LINE void finish_tile(__local vector_t *sums, const panel_operands *o,
                             const winograd_args *p, index_t tile)
{
    tile_corner corner = corner_of(p, tile);
    if (!transform_sums(sums, p))
        sum_tile_directly(sums, o, p, corner);
    index_t end = least(corner.y + p->y.tile_outputs * p->y.dilation, p->y.outputs);
    NO_UNROLL
    for (index_t y = corner.y; y < end; y += p->y.dilation, sums += POINTS * TILE_VECTORS)
        store_line(sums, o, p, corner, y);
}

/* `out` may be `residual`. */
__kernel void winograd_multiply(const __global A_t *restrict image,
                                const __global B_t *restrict weight, __global OUT_t *out,
                                const __global BIAS_t *restrict bias,
                                const __global RESIDUAL_t *residual,
                                const __global lane_t *restrict transformed, const winograd_args p,
                                const activation_args act, __local vector_t *restrict weights,
                                __local vector_t *restrict sums LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t block = get_global_id(0);
    index_t channel = split_off(&block, (p.out_channels + PANEL - 1) / PANEL) * PANEL;
    int tiles = least(p.block_tiles, p.tiles - block * p.block_tiles);

    panel_operands o;
    o.image = image + p.image.offset;
    o.weight = weight + p.weight.offset + channel * p.channels * p.y.kernel_size * p.x.kernel_size;
    o.out = out + p.out.offset + channel;
    o.residual = residual + p.residual.offset + channel * p.residual.channel_stride;
    o.attributes = act;
    o.channels = least(p.out_channels - channel, PANEL);
    NO_UNROLL
    for (int v = 0; v * WIDTH < o.channels; v++)
        o.bias[v] =
            epilogue_load_bias(bias + p.bias.offset + (channel + v * WIDTH) * p.bias.channel_stride,
                               p.bias.channel_stride, WIDTH);

    NO_UNROLL
    for (index_t chunk = 0; chunk < p.chunks; chunk++) {
        index_t k = chunk * p.chunk_k, end = least(k + p.chunk_k, p.depth);
        transform_weights(weights, o.weight, &p, k, end);
        product t = {transformed + chunk_offset(&p, block, chunk),
                     weights,
                     sums,
                     p.chunk_k,
                     end - k,
                     chunk > 0};
        NO_UNROLL
        for (int position = 0; position < POSITIONS; position++) {
            multiply_position(t, tiles);
            t.input += p.plane;
            t.weights += weight_plane(&p);
            t.sums += TILE_VECTORS;
        }
    }
    NO_UNROLL
    for (int i = 0; i < tiles; i++)
        finish_tile(sums + i * POSITIONS * TILE_VECTORS, &o, &p, block * p.block_tiles + i);
    KERNEL_EXIT
}
