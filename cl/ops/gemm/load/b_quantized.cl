/*
 * B is a packed quantised weight, for gpu.cl. Its vectors run along K. Terms past K repeat an
 * earlier vector, or are the rest of the last block: A is zero there.
 */
#include "ops/gemm/load/matrix.cl"
#include "ops/quantized/along_k.cl"

typedef struct {
    index_t channel;
} b_line;

typedef matrix_walk b_walk;
typedef stored_weights b_stored;

INLINE void b_line_at(b_line *line, const gemm_args *p, index_t origin, index_t column)
{
    line->channel = column;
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

INLINE void b_fetch(b_stored *x, const __global B_t *b, const gemm_args *p, const b_line *line,
                    const b_walk *walk)
{
    fetch_weights(x, b, &p->quantized, line->channel, least(walk->k, (p->k - 1) & -WIDTH));
}

INLINE vector_t b_widen(const b_stored *x)
{
    return dequantize(x);
}
