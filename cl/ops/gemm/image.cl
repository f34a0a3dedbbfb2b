/*
 * Loads from an image where some lanes fall in its padding, for im2col and for sliding windows. The
 * host has bound IMAGE as operands.cl describes.
 */
#include "ops/gemm/operands.cl"

/* Whether a coordinate, or each of a vector of them, is from 0 to below `size`. */
#define IS_WITHIN(coordinate, size) (((coordinate) >= 0) & ((coordinate) < (int)(size)))

/* The elements at offsets at, at + stride, and so on. Only wanted lanes are read; the rest are 0.
 */
INLINE vector_t image_load_masked(const __global IMAGE_t *image, index_t at, index_t stride,
                                  i32_vector wanted)
{
    int is_wanted[WIDTH];
    TO_LANES(is_wanted, wanted);
    IMAGE_t x[WIDTH];
#if SCHEDULE_CPU
    NO_UNROLL
#else
    UNROLL
#endif
    for (int i = 0; i < WIDTH; i++)
        x[i] = is_wanted[i] ? image[at + i * stride] : 0;
    return WIDEN_IMAGE(FROM_LANES(IMAGE_vector, x));
}

/* Whether image_load_whole() stays in bounds from any offset between `low` and `high`. */
INLINE bool image_can_load_whole(index_t low, index_t high, index_t stride, index_t max_offset)
{
    return (stride == 1 || stride == 2) && low >= 0 && high + stride * WIDTH - 1 <= max_offset;
}

/* A stride of 1 or 2, by whole vectors. The caller masks the lanes that it does not want. */
INLINE vector_t image_load_whole(const __global IMAGE_t *image, index_t at, index_t stride)
{
    vector_t low = LOAD_IMAGE(image + at, 1, WIDTH);
    if (stride == 1)
        return low;
    vector_t high = LOAD_IMAGE(image + at + WIDTH, 1, WIDTH);
    return (vector_t)(low.even, high.even);
}

/* By whole vectors where they are in bounds, and otherwise lane by lane. */
INLINE vector_t image_load(const __global IMAGE_t *image, index_t at, index_t stride,
                           i32_vector wanted, index_t max_offset)
{
    return image_can_load_whole(at, at, stride, max_offset)
               ? image_load_whole(image, at, stride)
               : image_load_masked(image, at, stride, wanted);
}
