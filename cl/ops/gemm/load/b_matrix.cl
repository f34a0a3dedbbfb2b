/*
 * B is a matrix with strides, or in packed panels. This is the only code that reads such a B.
 *
 * A b_cursor is a position (k, n). The kernels move it and load at it through these functions
 * alone.
 */
#include "ops/gemm/gemm.cl"

typedef const __global B_t *b_cursor;

/* At (0, n) of the matrix that starts at `b`. */
INLINE b_cursor b_seek(const __global B_t *b, const gemm_args *p, index_t n)
{
    return b +
           (B_IS_PACKED ? n / p->panel * p->panel * p->k + n % p->panel : n * p->b.column_stride);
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

/* `lanes` elements from (k, column) on: along K if B_ALONG_K, and otherwise along N. */
INLINE vector_t b_fetch(const __global B_t *b, const gemm_args *p, index_t column, index_t k,
                        int lanes)
{
    return LOAD(B, b_seek(b, p, column) + k * p->b.row_stride, B_ALONG_K ? 1 : p->b.column_stride,
                lanes);
}
