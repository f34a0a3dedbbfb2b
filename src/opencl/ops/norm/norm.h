/* The norm engine: the host's side of cl/ops/norm/, whose args.h explains the terms. */
#ifndef OPENCL_OPS_NORM_NORM_H
#define OPENCL_OPS_NORM_NORM_H

#include "opencl/launch/geometry.h"
#include "opencl/launch/registers.h"

#include "cl/ops/norm/args.h"

typedef enum norm_vector_axis {
    NORM_INNER_POSITIONS, /* Channels-first data. */
    NORM_INNER_CHANNELS,  /* Groups without positions, such as a layer norm's. */
    NORM_OUTER_AXIS       /* Channels-last data. */
} norm_vector_axis;

/* A launch's phases. The first two read x, and one launch may have both. */
enum { NORM_STATS = 1, NORM_NORMALIZE = 2, NORM_COMBINE = 4, NORM_PARAM_GRADS = 8 };

/* Vectors in a tile of cl/ops/norm/outer_axis.cl. */
enum { NORM_CPU_TILE = 64, NORM_GPU_TILE = 1 };

/*
 * What is added to x as it is loaded, and where the sum is stored; all NULL for a plain norm. It
 * needs a forward norm whose groups are whole samples without positions.
 */
typedef struct norm_addition {
    const clarion_view *residual;
    const clarion_view *sum_bias, *sum; /* These may be NULL. */
} norm_addition;

typedef struct norm_plan {
    const clarion_norm_args *args;
    const norm_addition *addition;
    norm_vector_axis vector_axis;
    geometry geometry;
    int combine_width;   /* Of the launches that do not read x, whose data is never narrow. */
    bool is_whole;       /* Whether one launch both computes the stats and normalizes. */
    bool rows_are_cells; /* Whether loop 1 goes through the channels of a group. */

    /* gpu schedule. `registers` is valid if is_whole. */
    int64_t work_group_size;
    register_plan registers;

    int64_t group_count, group_elements; /* Of the norm's groups, not work-groups. */

    /* As in norm_args. */
    int64_t cells, group_cells;
    int64_t chunks, row_chunks, chunk_rows, chunk_vectors;
    int64_t tasks;
    int64_t block, task_stride; /* For a launch that reads x. */

    /* The rows of each scratch buffer; 0 if the call needs none. */
    int64_t partial_rows, param_rows;
    bool has_group_stats;
    int gradient_phase; /* The launch that stores dscale and dbias, or 0. */
} norm_plan;

typedef struct norm_scratch {
    clarion_buffer *partials, *group_stats, *param_sums;
} norm_scratch;

/* Plan the norm and queue its launches. It may decline. */
clarion_status norm_run(clarion_queue *queue, const clarion_norm_args *args,
                        const norm_addition *addition, clarion_message *error);

/* In the gpu schedule, for work-groups of at most `max_items`. */
void norm_plan_make(norm_plan *plan, const clarion_queue *queue, const clarion_norm_args *args,
                    const norm_addition *addition, int64_t max_items);

/* gpu schedule: the local memory that each work-item of a launch needs. */
int64_t norm_local_bytes(const norm_plan *plan, int width, int phases);

/* gpu schedule: the largest work-group of the kernel that has these phases. */
clarion_status norm_work_group_size(clarion_queue *queue, const norm_plan *plan, int phases,
                                    int64_t *items, clarion_message *error);

clarion_status norm_launch(clarion_queue *queue, const norm_plan *plan, const norm_scratch *scratch,
                           int phases, clarion_message *error);

static inline bool norm_has(const norm_plan *plan, uint32_t flag)
{
    return plan->args->flags & flag;
}

#endif
