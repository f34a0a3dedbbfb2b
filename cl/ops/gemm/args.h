/* The arguments of the GEMM and GEMV kernels, for the host and the kernels. */
#ifndef CL_OPS_GEMM_ARGS_H
#define CL_OPS_GEMM_ARGS_H

/* The most additions in a block of kahan.cl. Their error is at most half as many epsilons. */
#define KAHAN_BLOCK 512

/* In elements. */
typedef struct {
    index_t offset, row_stride, column_stride;
    index_t inner_batch_stride, outer_batch_stride;
    index_t max_offset; /* Nothing past this may be read. */
} gemm_matrix;

/* The most taps each way of a window whose padding load/im2col.cl keeps in the bits of one word. */
#define MAX_SMALL_WINDOW 15

/* The image and the window of an implicit im2col. Pairs are (y, x). */
typedef struct {
    index_t channels; /* Of one group. */
    index_t channel_stride, output_width;
    index_t size[2], pixel_stride[2];
    index_t kernel_size[2], stride[2], dilation[2];
    index_t tap_stride[2];
    index_t pad[2]; /* Top and left. */
} im2col_args;

/*
 * How cpu.cl divides a GEMM: N into panels, M into blocks, and K into chunks. `shares` work-items
 * share a block's panels.
 */
typedef struct {
    index_t panels, blocks, chunk_k, shares;
} gemm_blocking;

/* Split-K. The partial sums of one chunk lie `stride` after those of the one before. */
typedef struct {
    index_t count, chunk_k, stride;
} k_split;

/* The row groups of thin.cl and split_k.cl. Each makes one vector along N. */
typedef struct {
    index_t count;            /* In the whole launch. */
    index_t threads, spacing; /* For join_row_group(). */
} gemm_row_groups;

/* A packed quantised weight: see ../quantized/weight.cl. Its codes start its buffer. */
typedef struct {
    index_t words, blocks; /* Of a row. */
    index_t block_shift;   /* A block has 1 << block_shift codes. */
    index_t scales, zeros; /* Where they start, in words. */
} quantized_weight;

typedef struct {
    index_t m, n, k;
    index_t panel;       /* The columns in each panel of a packed B. */
    index_t inner_batch; /* The size of the batch's inner loop. */
    gemm_matrix a, b, out, bias, residual;
    index_t has_bias, has_residual;
    gemm_blocking cpu;
    index_t strip_columns; /* What one work-item of gemv_cpu.cl makes. */
    k_split split;
    gemm_row_groups row_groups;
    im2col_args image;
    quantized_weight quantized;
} gemm_args;

#endif
