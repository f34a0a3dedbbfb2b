/* A is a matrix with strides. cpu.cl reads it in place, unless it must be widened (STAGES_A). */
#include "ops/gemm/load/a_stage.cl"

/* `lanes` elements from (row, k) on: along K if A_ALONG_K, and otherwise along M. */
INLINE vector_t a_fetch(const __global A_t *a, const gemm_args *p, index_t row, index_t k,
                        int lanes)
{
    return LOAD(A, a + row * p->a.row_stride + k * p->a.column_stride,
                A_ALONG_K ? 1 : p->a.row_stride, lanes);
}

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
#endif
