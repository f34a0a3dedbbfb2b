/*
 * The arguments of all the norm kernels, for the host and the kernels.
 *
 * A norm sees x as [N, C, S]: samples, channels and positions. A *group* is the elements that share
 * a mean and a variance. Unless one row group of threads (lib/row_group.cl) takes it whole, it is
 * cut into *chunks*, and takes three launches:
 *
 *   stats      writes the sums of each chunk to `partials`
 *   combine    reduces those to `group_stats`
 *   normalize  reads x again, and writes the output
 *
 * A *cell* is the part of a sample that has sums of its own: one channel, or with INNER_CHANNELS a
 * whole group. The scratch buffers are arrays [plane][row][column]:
 *
 *                planes forward        planes backward          row                  column
 *   partials     mean, squares, count  sums of dy, dy x_hat     a chunk of a sample  a cell
 *   group_stats  mean, inv_std         mean_dy, mean_dy_xhat    only one             a group
 *   param_sums   -                     partial dbias, dscale    a block of samples   a channel
 */
#ifndef CL_OPS_NORM_ARGS_H
#define CL_OPS_NORM_ARGS_H

/*
 * The buffers, in the kernels' order, as EACH(element type, name). The names are those of the
 * members of clarion_norm_args, norm_addition and norm_scratch. One that a launch lacks is NULL.
 */
/* clang-format off */
#define NORM_ACTIVATIONS(EACH) EACH(const X_t, x) EACH(const X_t, dy) EACH(OUT_t, out)

/* The tensors of rank 1 (not SIMD vectors), with a value for each channel or group. */
#define NORM_VECTORS(EACH) \
    EACH(const SCALE_t, scale) EACH(const BIAS_t, bias) \
    EACH(lane_t, mean) EACH(lane_t, spread) \
    EACH(const lane_t, running_mean) EACH(const lane_t, running_var) \
    EACH(lane_t, new_mean) EACH(lane_t, new_var) \
    EACH(SCALE_t, dscale) EACH(SCALE_t, dbias)

#define NORM_ADDITION(EACH) EACH(const X_t, residual) EACH(const SUM_BIAS_t, sum_bias) EACH(X_t, sum)

#define NORM_SCRATCH(EACH) EACH(lane_t, partials) EACH(lane_t, group_stats) EACH(lane_t, param_sums)
/* clang-format on */

#define NORM_BUFFERS(EACH)                                                                         \
    NORM_ACTIVATIONS(EACH) NORM_VECTORS(EACH) NORM_ADDITION(EACH) NORM_SCRATCH(EACH)

#define NORM_OFFSET_FIELD(type, name) index_t name##_offset;

typedef struct {
    NORM_VECTORS(NORM_OFFSET_FIELD) /* scale_offset, bias_offset and so on. */
    index_t sum_bias_offset;

    index_t is_centered;    /* 0 for rms_norm. */
    index_t is_by_variance; /* Whether `spread` is the variance, and not inv_std. */
    index_t channels;
    index_t cells;          /* In a sample. */
    index_t group_cells;    /* In a group. */
    index_t sample_groups;  /* Groups in a sample, or 0 if groups span the batch. */
    index_t rows_are_cells; /* Whether loop 1 goes through the channels of a group. */

    index_t chunks;                    /* For each cell of a sample; in combine.cl, of a group. */
    index_t chunk_rows, chunk_vectors; /* A chunk's size. The last ones may be smaller. */
    index_t row_chunks;                /* Chunks across a row; in in_registers.cl, threads. */

    /* The strides between planes. */
    index_t partials_plane, group_stats_plane, param_sums_plane;

    index_t tasks;
    index_t block;       /* Tasks for each row group. */
    index_t task_stride; /* Between the numbers of those tasks. */
    index_t row_group_size, row_group_spacing;
} norm_args;

typedef struct {
    lane_t eps;
    lane_t count; /* The elements of a group. */

    /* new_mean = running_weight running_mean + mean_weight mean, and likewise new_var. */
    lane_t running_weight, mean_weight, var_weight;
} norm_scalars;

#endif
