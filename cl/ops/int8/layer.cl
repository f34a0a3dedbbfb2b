/*
 * What the second launches of an integer layer share: where a row lies, and the epilogue. T is the
 * type of y: i32, f32, or u8 for codes of either sign. Sums are unsigned, so that they may wrap.
 *
 * Dot products are of codes, and the zero points come in afterwards. With K as the depth,
 *
 *     sum (x - zx) (w - zw) = sum x w - zx sum w - zw (sum x - K zx)
 */
#include "lib/tasks.cl"
#include "ops/gemm/epilogue.cl"
#include "ops/int8/args.h"
#include "ops/int8/codes.cl"

typedef VECTOR(uint) sums_t;

#define ONES 0x01010101u
#define SIGN_BITS 0x80808080u

/* A kernel's parameters after the staged image and the weight. */
#define LAYER_PARAMETERS                                                                           \
    const __global int *restrict table, __global OUT_t *y, const __global RESIDUAL_t *residual,    \
        int8_args p, activation_args act

/* The offsets of a row's first lane. */
typedef struct {
    index_t x, y, residual;
} row_origins;

INLINE row_origins locate_row(const int8_args *p, index_t set, index_t row)
{
    index_t across = split_off(&row, p->width), down = split_off(&row, p->height);
#define ORIGIN(i) ((i).offset + row * (i).batch + set * (i).set + down * (i).y + across * (i).x)
    return (row_origins){ORIGIN(p->x), ORIGIN(p->y), ORIGIN(p->residual)};
}

/* From the start of a window to that of one of its runs. */
INLINE index_t run_offset(const int8_args *p, index_t run)
{
    index_t in_line = split_off(&run, p->line_runs);
    return run * p->line_stride + in_line * p->run_stride;
}

/* A vector of lanes, from `first` on. Past the last, `count` is not positive. */
typedef struct {
    index_t first, count;
    index_t in_table;
} lane_span;

INLINE lane_span span_at(const int8_args *p, index_t set, index_t first)
{
    return (lane_span){first, least(p->lanes - first, WIDTH),
                       TABLE_AT(set * p->panels + first / PANEL, 0) + first % PANEL};
}

INLINE i32_vector table_row(const __global int *table, lane_span span, int row)
{
    return load_whole_i32(table + span.in_table + row * PANEL);
}

/* What to XOR a quad of the weight with for signed codes, and the zero points of those. */
INLINE uint signed_flip(const int8_args *p)
{
    return (uint)p->weight_flip * ONES ^ SIGN_BITS;
}

INLINE sums_t signed_zeros(const __global int *table, lane_span span)
{
    return AS(uint, table_row(table, span, ROW_WEIGHT_ZERO) - 128);
}

/* The codes for sums that are in units of y, or with a residual in those of the sum. */
INLINE u8_vector requantize(f32_vector units, u8_vector residual, const __global int *table,
                            const int8_args *p)
{
    if (HAS_RESIDUAL) {
        f32_vector own = round_to_code(units, as_float(table[TABLE_SUM_ZERO]));
        f32_vector other = CONVERT(float, CONVERT(int, residual) ^ (int)p->residual.flip) -
                           as_float(table[TABLE_RESIDUAL_ZERO]);
        own *= as_float(table[TABLE_SUM_SCALE]);
        other *= as_float(table[TABLE_RESIDUAL_SCALE]);
        units = nearest_quotient_f32(own + other, as_float(table[TABLE_Y_SCALE]));
    }
    units = round_between(units, as_float(table[TABLE_Y_LOW]), as_float(table[TABLE_Y_HIGH]));
    return CONVERT(uchar, CONVERT(int, units) + table[TABLE_Y_ZERO]) ^ (uchar)p->y.flip;
}

INLINE void finish_sums(sums_t sums, row_origins at, lane_span span, const __global int *table,
                        __global OUT_t *y, const __global RESIDUAL_t *residual, const int8_args *p,
                        activation_args act)
{
    i32_vector total = AS(int, sums + AS(uint, table_row(table, span, ROW_BIAS)));
    y += at.y + span.first * p->y.lane;
#if IS_INTEGER && LANE_BITS == 32
    epilogue_write(total, y, p->y.lane, span.count);
#else
    f32_vector units =
        mul_add_f32(CONVERT(float, total), AS(float, table_row(table, span, ROW_MULTIPLIER)),
                    AS(float, table_row(table, span, ROW_ADDEND)));
    vector_t other = epilogue_load_residual(residual + at.residual + span.first * p->residual.lane,
                                            p->residual.lane, span.count);
#if IS_INTEGER
    epilogue_write(requantize(units, other, table, p), y, p->y.lane, span.count);
#else
    epilogue_store(units, 0, other, act, y, p->y.lane, span.count);
#endif
#endif
}
