/* The arguments of input_cpu.cl and multiply_cpu.cl, for the host and the kernels. */
#ifndef CL_OPS_CONV_WINOGRAD_ARGS_H
#define CL_OPS_CONV_WINOGRAD_ARGS_H

/* The points along each axis of a square tile, and along a line. */
#define SQUARE_POINTS 6
#define LINE_POINTS 8

/* The most taps in a segment, for each. */
#define SQUARE_TAPS 3
#define LINE_TAPS 5

/* An axis that is not transformed has one point: one output in a tile, and one tap in a segment. */
typedef struct {
    index_t size, outputs; /* Of the image, and of the result. */
    index_t kernel_size, stride, dilation, pad;
    index_t image_stride, weight_stride, out_stride, residual_stride;
    index_t tiles, tile_outputs;
    index_t segments, segment_taps;
} winograd_axis;

/* The channels of the image and of the result are adjacent. */
typedef struct {
    index_t offset, batch_stride, channel_stride;
} winograd_operand;

typedef struct {
    winograd_axis y, x;
    winograd_operand image, weight, out, bias, residual;
    index_t channels, out_channels;
    index_t depth, chunk_k, chunks; /* K, which is (segment, channel), and how it is cut. */
    index_t first_tile, tiles;      /* Those of this launch. */
    index_t block_tiles;
    index_t plane; /* The elements between two positions of the transformed input. */
} winograd_args;

#endif
