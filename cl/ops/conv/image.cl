/*
 * Reading an image where some lanes fall in its padding. The host has bound IMAGE, as operands.cl
 * says, and defined IMAGE_WIDEN(stored) and image_lanes_t, a vector of stored elements.
 */
#include "ops/gemm/operands.cl"

typedef union {
    image_lanes_t whole;
    IMAGE_t lanes[WIDTH];
} image_split;

/* Whether a coordinate, or each of a vector of them, is from 0 to below `size`. */
#define IS_WITHIN(coordinate, size) (((coordinate) >= 0) & ((coordinate) < (int)(size)))

/* The elements at, at + step, and so on. It reads only those that are wanted; the rest are 0. */
INLINE vector_t load_wanted(const __global IMAGE_t *image, index_t at, index_t step,
                            i32_vector wanted)
{
    union {
        i32_vector whole;
        int lanes[WIDTH];
    } is_wanted = {wanted};
    image_split x;
#if SCHEDULE_CPU
    NO_UNROLL
#else
    UNROLL
#endif
    for (int i = 0; i < WIDTH; i++)
        x.lanes[i] = is_wanted.lanes[i] ? image[at + i * step] : 0;
    return IMAGE_WIDEN(x.whole);
}

/* Whether load_all() may start anywhere from `low` to `high`. `last` is the image's last place. */
INLINE bool can_load_all(index_t low, index_t high, index_t step, index_t last)
{
    return (step == 1 || step == 2) && low >= 0 && high + step * WIDTH - 1 <= last;
}

/* The same elements by whole vectors, whatever the unwanted ones hold. */
INLINE vector_t load_all(const __global IMAGE_t *image, index_t at, index_t step)
{
    vector_t low = LOAD_IMAGE(image + at, 1, WIDTH);
    if (step == 1)
        return low;
    vector_t high = LOAD_IMAGE(image + at + WIDTH, 1, WIDTH);
    return (vector_t)(low.even, high.even);
}

/* The same, by the faster of the two ways that is allowed. */
INLINE vector_t load_some(const __global IMAGE_t *image, index_t at, index_t step,
                          i32_vector wanted, index_t last)
{
    return can_load_all(at, at, step, last) ? load_all(image, at, step)
                                            : load_wanted(image, at, step, wanted);
}
