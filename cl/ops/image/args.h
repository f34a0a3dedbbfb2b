/* The arguments of resize.cl and grid_sample.cl, for the host and the kernels. */
#ifndef CL_OPS_IMAGE_ARGS_H
#define CL_OPS_IMAGE_ARGS_H

enum resize_operand { RESIZE_X, RESIZE_Y, RESIZE_OPERANDS };

/* The loops that may have a filter. */
enum { RESIZE_LOOPS = 3 };

/* A filter's place in the tables. Each row of those is `pitch` long, a multiple of any width. */
typedef struct {
    index_t starts, weights, pitch;
    index_t taps;
} resize_table;

typedef struct {
    resize_table tables[RESIZE_LOOPS];
    index_t depth;       /* Loops in use. */
    index_t run, runs;   /* Of loop 0: the elements in a task, and the tasks. */
    index_t band, bands; /* The same of loop 1. */
    index_t last_window; /* The last position of loop 0 from which a whole window can be read. */
} resize_args;

enum grid_operand { GRID_X, GRID_POINTS, GRID_Y, GRID_OPERANDS };

/* The sums that a task keeps: of so many channels, or vectors of channels. */
enum { GRID_AXES = 3, GRID_SUMS = 4 };

/* As clarion_grid_padding. */
enum grid_padding { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION };

/* A spatial axis of x. One that x lacks has no length, and one tap. */
typedef struct {
    index_t length, stride;
    index_t taps; /* 1 for nearest, 2 for linear and 4 for cubic. */
} grid_axis;

typedef struct {
    grid_axis axes[GRID_AXES]; /* In the order of a point's coordinates. */
    index_t coordinate_stride;
    index_t padding, aligns_corners;
    index_t depth;       /* Loops in use. */
    index_t runs, bands; /* The tasks along loops 0 and 1. */
} grid_args;

#endif
