/* A is a matrix with strides. cpu.cl reads it in place, unless it must be widened (STAGES_A). */
#include "ops/gemm/load/a_stage.cl"
#include "ops/gemm/load/matrix.cl"

/* Of a single row: a whole vector from k on. */
INLINE vector_t a_load(const __global A_t *a, const gemm_args *p, index_t k)
{
    return LOAD(A, a + k * p->a.column_stride, A_ALONG_K ? 1 : p->a.column_stride, WIDTH);
}

/* Of a single row: element k in every lane. */
INLINE vector_t a_broadcast(const __global A_t *a, const gemm_args *p, index_t k)
{
    return LOAD_A_STRIDED(a + k * p->a.column_stride, 0, 1);
}

#if SCHEDULE_CPU

/* Copy a chunk of `rows` rows to `to`, `row_stride` apart. Each may overrun by up to a vector. */
INLINE void a_stage_rows(__local lane_t *to, index_t row_stride, const __global A_t *a,
                         const gemm_args *p, index_t origin, index_t row, int rows, k_range chunk)
{
    NO_UNROLL
    for (int r = 0; r < rows; r++)
        stage_run(to + r * row_stride, a, p, gemm_offset(&p->a, origin, row + r, chunk.first),
                  p->a.column_stride, chunk.count);
}

#else

/* What can be known of a row before the main loop. Finding it may take divisions. */
typedef matrix_line a_line;

INLINE void a_line_at(a_line *line, const gemm_args *p, index_t origin, index_t row)
{
    line->offset = origin + row * p->a.row_stride;
    line->last_lane = least(p->m - row, WIDTH) - 1;
}

/* A position along K that moves on by a fixed step. Only starting it may take divisions. */
typedef matrix_walk a_walk;

INLINE void a_walk_from(a_walk *walk, const gemm_args *p, index_t k, int step)
{
    walk->k = k;
    walk->step = step;
}

INLINE void a_walk_on(a_walk *walk, const gemm_args *p)
{
    walk->k += walk->step;
}

/* A vector as it is in memory, and how it becomes one of the sums' type. */
typedef struct {
    A_vector lanes;
    i32_vector is_term;
} a_stored;

INLINE vector_t a_widen(const a_stored *x)
{
    return select_lanes(x->is_term, WIDEN_A(x->lanes), 0);
}

/*
 * The vector that starts at this row and k: along K if A_ALONG_K, and otherwise along M. Lanes past
 * the last k widen to zeros, and those past the last row to anything. Nothing outside A is read.
 * It must neither branch nor use what it loads, since either makes a GPU wait for the load.
 */
INLINE void a_fetch(a_stored *x, const __global A_t *a, const gemm_args *p, const a_line *line,
                    const a_walk *walk)
{
    index_t line_stride = p->a.row_stride, k_stride = p->a.column_stride;
    x->is_term = matrix_terms(p, A_ALONG_K && !A_IS_ALIGNED, walk->k);
#if A_IS_ALIGNED
    x->lanes = READ_AT(A_vector, a, matrix_vector(p, A_ALONG_K, line, walk->k, k_stride));
#else
    A_t lanes[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        lanes[i] =
            READ_AT(A_t, a, matrix_lane(p, A_ALONG_K, line, line_stride, walk->k, k_stride, i));
    x->lanes = FROM_LANES(A_vector, lanes);
#endif
}

#endif
