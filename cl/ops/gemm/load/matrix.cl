/* What the gpu schedule's loaders of matrices share. */
#include "ops/gemm/gemm.cl"

#if !SCHEDULE_CPU

typedef struct {
    index_t offset; /* At k = 0. */
    int last_lane;  /* Of a vector across the lines, from this one on. */
} matrix_line;

typedef struct {
    index_t k, step;
} matrix_walk;

/* Which lanes of a vector at k are within K. */
INLINE i32_vector matrix_terms(const gemm_args *p, bool may_straddle, index_t k)
{
    return may_straddle ? LANE_NUMBERS < (int)least(p->k - k, WIDTH)
                        : (i32_vector)(-(int)(k < p->k));
}

/* The offset of a lane, or of the nearest element that the matrix has. */
INLINE index_t matrix_lane(const gemm_args *p, bool along_k, const matrix_line *line,
                           index_t line_stride, index_t k, index_t k_stride, int lane)
{
    if (along_k)
        return line->offset + least(k + lane, p->k - 1);
    return line->offset + least(k, p->k - 1) * k_stride +
           least(lane, line->last_lane) * line_stride;
}

/* The same for a whole vector of an aligned matrix. */
INLINE index_t matrix_vector(const gemm_args *p, bool along_k, const matrix_line *line, index_t k,
                             index_t k_stride)
{
    return line->offset + (along_k ? least(k, p->k - WIDTH) : least(k, p->k - 1) * k_stride);
}

#endif
