/*
 * out[M, N] = activation(A[M, K] B[K, N] + bias + residual), for a batch: what the kernels here
 * share.
 *
 * The kernels leave the storage of A and B to loaders, in load/. The host includes one for each
 * operand before the kernel. A loader gives vectors in the type of the sums, and defines:
 *
 *   kernel        for A                       for B
 *   gpu.cl        a_line, a_walk, a_fetch()   b_line, b_walk, b_fetch()
 *   cpu.cl        a_stage_rows(), or a band   a b_cursor, or its own b_pack_panel()
 *   gemv_cpu.cl   a_load(), a_broadcast()     a b_cursor
 *   thin.cl       the same                    the same
 *
 * load/a_matrix.cl and load/b_matrix.cl give the contracts. load/b_quantized.cl serves gpu.cl
 * alone. The host has also defined:
 *
 *   A_ALONG_K, B_ALONG_K   whether the loader's vectors run along K, and not along M or N
 *   B_IS_PACKED            whether B is in panels, as <clarion/backend/linalg.h> describes
 *   USES_KAHAN             whether K is so long that sums need kahan.cl
 */
#include "ops/gemm/args.h"
#include "ops/gemm/epilogue.cl"
#include "ops/gemm/kahan.cl"

/* `out` may be `residual`. */
#define GEMM_PARAMETERS                                                                            \
    const __global A_t *restrict a, const __global B_t *restrict b, __global OUT_t *out,           \
        const __global BIAS_t *restrict bias, const __global RESIDUAL_t *residual,                 \
        const gemm_args p, const activation_args act

/* The offset of each operand's matrix, at one index of the batch. */
typedef struct {
    index_t a, b, out, bias, residual;
} gemm_origins;

/* A chunk of K. */
typedef struct {
    index_t first;
    int count;
} k_range;

/* The columns of a panel, and the vectors that hold them. */
typedef struct {
    index_t first;
    int count, vectors;
} n_range;

INLINE index_t gemm_origin(const gemm_matrix *m, index_t inner, index_t outer)
{
    return m->offset + inner * m->inner_batch_stride + outer * m->outer_batch_stride;
}

INLINE gemm_origins gemm_origins_of(const gemm_args *p, index_t batch)
{
    index_t outer = batch / p->inner_batch, inner = batch - outer * p->inner_batch;
    return (gemm_origins){gemm_origin(&p->a, inner, outer), gemm_origin(&p->b, inner, outer),
                          gemm_origin(&p->out, inner, outer), gemm_origin(&p->bias, inner, outer),
                          gemm_origin(&p->residual, inner, outer)};
}

/* What one work-group sums in split-K, and where its partial sums start. Otherwise, all of K. */
typedef struct {
    index_t first, end, out;
} gemm_chunk;

/* Take the chunk off a task's number, of which it is the fastest coordinate. */
INLINE gemm_chunk gemm_chunk_of(const gemm_args *p, index_t *task)
{
    index_t chunk = *task % p->split.count, first = chunk * p->split.chunk_k;
    *task /= p->split.count;
    return (gemm_chunk){first, least(first + p->split.chunk_k, p->k), chunk * p->split.stride};
}

INLINE index_t gemm_offset(const gemm_matrix *m, index_t origin, index_t row, index_t column)
{
    return origin + row * m->row_stride + column * m->column_stride;
}

/*
 * For the gpu schedule's loaders, which address a buffer by an unsigned offset in bytes. A GPU
 * needs fewer instructions for that if it has 32 bits, as it does for narrow indices and elements.
 */
#if INDEX_BITS == 32 && LANE_BITS == 32
typedef uint byte_offset;
#else
typedef ulong byte_offset;
#endif
#define BYTES_TO(buffer, offset) ((byte_offset)(offset) * (byte_offset)sizeof *(buffer))
#define READ_BYTES(type, buffer, bytes)                                                            \
    (*(const __global type *)((const __global uchar *)(buffer) + (bytes)))
#define READ_AT(type, buffer, offset) READ_BYTES(type, buffer, BYTES_TO(buffer, offset))

/* An offset that is negative or past `last` reads that instead. */
#define READ_UP_TO(type, buffer, offset, last)                                                     \
    READ_BYTES(type, buffer, min(BYTES_TO(buffer, offset), BYTES_TO(buffer, last)))

/*
 * In the cpu schedule, a program with a bias and a residual also serves calls without them. Those
 * add -0, which changes no sum.
 */
#define NO_ADDEND ((vector_t)(lane_t)-0.0f)
#define LOAD_ADDEND(name, has_addend, p, stride, lanes)                                            \
    (SCHEDULE_CPU && !(has_addend) ? NO_ADDEND : epilogue_load_##name(p, stride, lanes))

/* The epilogue for a vector of finished sums, which starts at this row and column. */
INLINE void gemm_epilogue(vector_t sums, index_t row, index_t column, const gemm_args *p,
                          gemm_origins at, __global OUT_t *out, const __global BIAS_t *bias,
                          const __global RESIDUAL_t *residual, activation_args act)
{
    int lanes = least(p->n - column, WIDTH);
    epilogue_store(
        sums,
        LOAD_ADDEND(bias, p->has_bias, bias + gemm_offset(&p->bias, at.bias, row, column),
                    p->bias.column_stride, lanes),
        LOAD_ADDEND(residual, p->has_residual,
                    residual + gemm_offset(&p->residual, at.residual, row, column),
                    p->residual.column_stride, lanes),
        act, out + gemm_offset(&p->out, at.out, row, column), p->out.column_stride, lanes);
}
