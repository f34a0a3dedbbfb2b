/*
 * out = activation(a b + bias), for a batch of matrices: the arguments that all its kernels take.
 *
 * A_FORM and B_FORM say how the factors lie. At most one is PATCHES: it is an image, and stands for
 * the matrix that has a line for each output pixel and, along its depth, what the window there
 * covers. That is taps and then channels for a, and channels and then taps for b.
 *
 * IS_LONG says that the sums are too long to add term by term, and are made in blocks.
 */
#include "ops/gemm/kahan.cl"

#define ALONG_DEPTH 0  /* Neighbours in memory are terms of one sum. */
#define ACROSS_DEPTH 1 /* They belong to different sums, or are not adjacent at all. */
#define PANELS 2       /* For b: packed, as <clarion/backend/linalg.h> says. */
#define PATCHES 3

#define HAS_PATCHES (A_FORM == PATCHES || B_FORM == PATCHES)

typedef struct {
    index_t offset, row_stride, column_stride, batch_strides[2];
    index_t max_offset; /* Nothing past this place may be read. */
} gemm_matrix;

/* Pairs are (y, x). */
typedef struct {
    index_t channels, channel_stride, output_width;
    index_t size[2], pixel_stride[2], kernel_size[2], stride[2], dilation[2], pad[2];
} im2col_args;

typedef struct {
    index_t m, n, k, panel, inner_batch;
    gemm_matrix a, b, out, bias;
    index_t work[4]; /* How it is shared out; each kernel says what these are. */
#if HAS_PATCHES
    im2col_args image;
#endif
} gemm_args;

#define GEMM_PARAMETERS                                                                            \
    const __global A_t *restrict a, const __global B_t *restrict b, __global OUT_t *restrict out,  \
        const __global BIAS_t *restrict bias, const gemm_args p, const activation_args act

/* Where each operand's matrix starts. */
typedef struct {
    index_t a, b, out, bias;
} gemm_origins;

INLINE index_t gemm_origin(const gemm_matrix *m, index_t inner, index_t outer)
{
    return m->offset + inner * m->batch_strides[0] + outer * m->batch_strides[1];
}

INLINE gemm_origins gemm_origins_of(const gemm_args *p, index_t batch)
{
    index_t outer = batch / p->inner_batch, inner = batch - outer * p->inner_batch;
    return (gemm_origins){gemm_origin(&p->a, inner, outer), gemm_origin(&p->b, inner, outer),
                          gemm_origin(&p->out, inner, outer), gemm_origin(&p->bias, inner, outer)};
}

INLINE index_t gemm_offset(const gemm_matrix *m, index_t origin, index_t row, index_t column)
{
    return origin + row * m->row_stride + column * m->column_stride;
}

INLINE index_t column_place(const gemm_args *p, index_t column)
{
#if B_FORM == PANELS
    return column / p->panel * p->panel * p->k + column % p->panel;
#else
    return column * p->b.column_stride;
#endif
}

/* Finish the sums of one row, from this column on. */
INLINE void gemm_epilogue(vector_t sums, index_t row, index_t column, const gemm_args *p,
                          gemm_origins at, __global OUT_t *out, const __global BIAS_t *bias,
                          activation_args act)
{
    int lanes = least(p->n - column, WIDTH);
    epilogue_store(sums,
                   epilogue_load_bias(bias + gemm_offset(&p->bias, at.bias, row, column),
                                      p->bias.column_stride, lanes),
                   act, out + gemm_offset(&p->out, at.out, row, column), p->out.column_stride,
                   lanes);
}

#if HAS_PATCHES
/* Along axis 0 or 1: the coordinate under a tap of the window of this output. */
INLINE int im2col_coordinate(const im2col_args *w, int axis, index_t output, index_t tap)
{
    return output * w->stride[axis] + tap * w->dilation[axis] - w->pad[axis];
}
#endif
