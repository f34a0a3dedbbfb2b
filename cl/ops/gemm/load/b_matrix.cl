/*
 * B is a matrix with strides, or in packed panels. This is the only code that reads such a B.
 *
 * A b_cursor is a position (k, n). The kernels move it and load at it through these functions
 * alone.
 */
#include "ops/gemm/load/matrix.cl"

typedef const __global B_t *b_cursor;

INLINE index_t b_column_offset(const gemm_args *p, index_t n)
{
    return B_IS_PACKED ? n / p->panel * p->panel * p->k + n % p->panel : n * p->b.column_stride;
}

/* At (0, n) of the matrix that starts at `b`. */
INLINE b_cursor b_seek(const __global B_t *b, const gemm_args *p, index_t n)
{
    return b + b_column_offset(p, n);
}

/* At (k, n) of a packed matrix, where n is the first column of a panel. */
INLINE b_cursor b_seek_panel(const __global B_t *b, const gemm_args *p, index_t k, index_t n)
{
    return b + n * p->k + k * p->panel;
}

INLINE b_cursor b_next_k(b_cursor at, const gemm_args *p, index_t count)
{
    return at + count * (B_ALONG_K ? 1 : p->b.row_stride);
}

/* It must stay within its panel. */
INLINE b_cursor b_next_n(b_cursor at, const gemm_args *p, index_t count)
{
    return at + count * p->b.column_stride;
}

INLINE bool b_has_adjacent_columns(const gemm_args *p)
{
    return p->b.column_stride == 1;
}

/* Whole vector `i` from the cursor on: along K if B_ALONG_K, and otherwise along adjacent columns.
 */
INLINE vector_t b_load(b_cursor at, index_t i)
{
    return LOAD_B(at + i * WIDTH, 1, WIDTH);
}

/* Whether b_load() may stand for b_gather() at the end of a row, and stay within `buffer`. */
INLINE bool b_can_overrun(b_cursor at, const gemm_args *p, const __global B_t *buffer)
{
    return b_has_adjacent_columns(p) && at - buffer + WIDTH - 1 <= p->b.max_offset;
}

/* `lanes` columns at one k, whatever their stride. */
INLINE vector_t b_gather(b_cursor at, const gemm_args *p, int lanes)
{
    return LOAD_B_STRIDED(at, p->b.column_stride, lanes);
}

/* For prefetching: the address at a cursor, and the bytes that b_load() reads. */
#define B_ADDRESS(at) ((const __global uchar *)(at))
#define B_VECTOR_BYTES (WIDTH * sizeof(B_t))

#if !SCHEDULE_CPU

/* These are as in a_matrix.cl, with columns for rows. */
typedef matrix_line b_line;
typedef matrix_walk b_walk;

typedef struct {
    B_vector lanes;
    i32_vector is_term;
} b_stored;

INLINE void b_line_at(b_line *line, const gemm_args *p, index_t origin, index_t column)
{
    line->offset = origin + b_column_offset(p, column);
    line->last_lane = least(p->n - column, WIDTH) - 1;
}

INLINE void b_walk_from(b_walk *walk, const gemm_args *p, index_t k, int step)
{
    walk->k = k;
    walk->step = step;
}

INLINE void b_walk_on(b_walk *walk, const gemm_args *p)
{
    walk->k += walk->step;
}

INLINE vector_t b_widen(const b_stored *x)
{
    return select_lanes(x->is_term, WIDEN_B(x->lanes), 0);
}

INLINE void b_fetch(b_stored *x, const __global B_t *b, const gemm_args *p, const b_line *line,
                    const b_walk *walk)
{
    index_t line_stride = p->b.column_stride, k_stride = p->b.row_stride;
    x->is_term = matrix_terms(p, B_ALONG_K && !B_IS_ALIGNED, walk->k);
#if B_IS_ALIGNED
    x->lanes = READ_AT(B_vector, b, matrix_vector(p, B_ALONG_K, line, walk->k, k_stride));
#else
    B_t lanes[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        lanes[i] =
            READ_AT(B_t, b, matrix_lane(p, B_ALONG_K, line, line_stride, walk->k, k_stride, i));
    x->lanes = FROM_LANES(B_vector, lanes);
#endif
}

#endif
