/*
 * Implicit im2col: an image stands for the matrix of its patches, which is never written out. One
 * axis of the matrix is the output's pixels. The other, K, is what the window covers at each: in
 * the order (ky, kx, channel) for A, and (channel, ky, kx) for B. A tap is one (ky, kx).
 */
#include "ops/gemm/gemm.cl"
#include "ops/gemm/image.cl"

/* The input coordinate that an output coordinate reads at a tap, along y (axis 0) or x. */
INLINE int im2col_coordinate(const im2col_args *w, int axis, index_t output, index_t tap)
{
    return output * w->stride[axis] + tap * w->dilation[axis] - w->pad[axis];
}

/* The offset of the matrix's element (pixel, k) in the image. False if it is padding. */
INLINE bool im2col_find(const im2col_args *w, bool channels_last, index_t pixel, index_t k,
                        index_t *offset)
{
    index_t area = w->kernel_size[0] * w->kernel_size[1];
    index_t channel = channels_last ? k % w->channels : k / area;
    index_t tap = channels_last ? k / w->channels : k % area;
    int y = im2col_coordinate(w, 0, pixel / w->output_width, tap / w->kernel_size[1]);
    int x = im2col_coordinate(w, 1, pixel % w->output_width, tap % w->kernel_size[1]);
    *offset = channel * w->channel_stride + y * w->pixel_stride[0] + x * w->pixel_stride[1];
    return IS_WITHIN(y, w->size[0]) && IS_WITHIN(x, w->size[1]);
}

/* A vector from (pixel, k): along K if `channels_last`, a constant, and otherwise along pixels. */
INLINE vector_t im2col_fetch(const __global IMAGE_t *image, const im2col_args *w,
                             bool channels_last, index_t pixel, index_t k, int lanes)
{
    index_t offset;
    if (channels_last && w->channels % WIDTH == 0)
        return im2col_find(w, channels_last, pixel, k, &offset)
                   ? LOAD(IMAGE, image + offset, w->channel_stride, WIDTH)
                   : 0;
    IMAGE_t x[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        bool is_inside = channels_last ? im2col_find(w, channels_last, pixel, k + i, &offset)
                                       : im2col_find(w, channels_last, pixel + i, k, &offset);
        x[i] = i < lanes && is_inside ? image[offset] : 0;
    }
    return IMAGE_WIDEN(FROM_LANES(image_lanes_t, x));
}
