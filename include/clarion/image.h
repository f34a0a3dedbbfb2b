/*
 * Resampling: on a regular grid by clarion_resize(), and at any points by clarion_grid_sample().
 *
 * Both weigh and sum in the compute type. An element whose weight is zero has no effect, even if it
 * is infinite or NaN.
 */
#ifndef CLARION_IMAGE_H
#define CLARION_IMAGE_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

enum clarion_image_op { CLARION_OP_RESIZE = 1300, CLARION_OP_GRID_SAMPLE = 1301 };

typedef enum clarion_interpolation {
    CLARION_INTERPOLATE_NEAREST = 0,
    CLARION_INTERPOLATE_LINEAR = 1,
    CLARION_INTERPOLATE_CUBIC = 2 /**< Keys' cubic convolution. */
} clarion_interpolation;

/** The coordinate in x of result i, on an axis of `length` elements that becomes `size`. */
typedef enum clarion_resize_coordinates {
    CLARION_RESIZE_HALF_PIXEL = 0, /**< (i + 0.5) / scale - 0.5 */
    /** The same, plus (length - size / scale) / 2, which keeps the centre in place. */
    CLARION_RESIZE_HALF_PIXEL_SYMMETRIC = 1,
    CLARION_RESIZE_PYTORCH_HALF_PIXEL = 2,   /**< As HALF_PIXEL, but 0 if the size is 1. */
    CLARION_RESIZE_ALIGN_CORNERS = 3,        /**< i (length - 1) / (size - 1), or 0. */
    CLARION_RESIZE_ASYMMETRIC = 4,           /**< i / scale */
    CLARION_RESIZE_TF_HALF_PIXEL_FOR_NN = 5, /**< (i + 0.5) / scale */
    /** Evenly from a region's start to its end, or at its centre if the size is 1. */
    CLARION_RESIZE_TF_CROP_AND_RESIZE = 6
} clarion_resize_coordinates;

/** Which element is nearest to a coordinate. One within 1e-6 of a tie counts as a tie. */
typedef enum clarion_resize_rounding {
    CLARION_RESIZE_ROUND_PREFER_FLOOR = 0,
    CLARION_RESIZE_ROUND_PREFER_CEIL = 1,
    CLARION_RESIZE_FLOOR = 2,
    CLARION_RESIZE_CEIL = 3
} clarion_resize_rounding;

enum clarion_resize_limit { CLARION_RESIZE_MAX_AXES = 6 };

/** Grows at its end. */
typedef struct clarion_resize_params {
    size_t size;
    clarion_int_list sizes; /**< The new size of each resized axis. Old and new are below 2^31. */
    clarion_int_list axes;  /**< Empty, which stands for the last ones. */
    /** Zeros, which stand for size / length. Any other is within a factor of 4 of that. */
    double scales[CLARION_RESIZE_MAX_AXES];
    /** 0, 1, 0, 1, ...: each axis' start and end, where 0 is its first element and 1 its last. */
    double region[2 * CLARION_RESIZE_MAX_AXES];
    clarion_scalar fill;                    /**< 0. The result wherever a region lies outside x. */
    double cubic_a;                         /**< -0.75. The cubic's slope at a distance of 1. */
    clarion_interpolation mode;             /**< CLARION_INTERPOLATE_NEAREST */
    clarion_resize_coordinates coordinates; /**< CLARION_RESIZE_HALF_PIXEL */
    clarion_resize_rounding rounding;       /**< CLARION_RESIZE_ROUND_PREFER_FLOOR */
    /** false: the ends of an axis repeat. If true, what lies past them is left out of the mean. */
    bool exclude_outside;
    /** false. If true, a linear or cubic filter widens by 1 / scale on an axis that shrinks. */
    bool antialias;
    uint16_t reserved; /**< Zero. */
} clarion_resize_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_resize_params_init(clarion_resize_params *params, size_t size);

/**
 * Give some axes of x new sizes, as ONNX's Resize does. Only NEAREST takes integers and bool. An
 * axis that keeps its size, at a scale of 1 and over its whole region, is left as it is.
 *
 * The host computes the coordinates, so they are the same on every device. It rounds each step to
 * f32 as ONNX Runtime does, unless it interpolates f64 or the axis is or becomes longer than 2^24.
 *
 * @retval CLARION_ERR_SHAPE An empty axis is to have elements.
 */
CLARION_API clarion_status clarion_resize(clarion_device *device, clarion_tensor *x,
                                          const clarion_resize_params *params, clarion_tensor **y);

/** What lies past the ends of an axis. */
typedef enum clarion_grid_padding {
    CLARION_GRID_ZEROS = 0,
    CLARION_GRID_BORDER = 1,    /**< The nearest element. */
    CLARION_GRID_REFLECTION = 2 /**< x again, mirrored at the coordinates -1 and 1. */
} clarion_grid_padding;

/** Grows at its end. */
typedef struct clarion_grid_sample_params {
    size_t size;
    clarion_interpolation mode;   /**< CLARION_INTERPOLATE_LINEAR. The cubic's a is -0.75. */
    clarion_grid_padding padding; /**< CLARION_GRID_ZEROS */
    /** false: -1 and 1 are the outer edges of an axis' end elements. If true, their centres. */
    bool align_corners;
    uint8_t reserved[7]; /**< Zero. */
} clarion_grid_sample_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_grid_sample_params_init(clarion_grid_sample_params *params, size_t size);

/**
 * y[n, c, p] is x[n, c] at the point grid[n, p], as in ONNX's GridSample.
 *
 * x is [N, C, ...] with 1 to 3 spatial axes of 1 to 2^23 elements, grid is [N, ..., that number]
 * with the same rank, and y is [N, C, ...] with the grid's sizes. A point's first coordinate is
 * along the last axis of x. The grid is a float with the compute type of x.
 *
 * NEAREST rounds a tie to even. A coordinate that is NaN counts as -1, and one past 2^30 in
 * magnitude as 2^30 with its sign. `params` may be NULL.
 */
CLARION_API clarion_status clarion_grid_sample(clarion_device *device, clarion_tensor *x,
                                               clarion_tensor *grid,
                                               const clarion_grid_sample_params *params,
                                               clarion_tensor **y);

CLARION_END_DECLS

#endif
