/*
 * The arguments of the attention kernels, for the host and the kernels.
 *
 * The heads of a group read the same keys and values, so the kernels take their queries together,
 * as the group's *rows*: row r is query r / members of the group's head r % members. A task is a
 * block of one group's rows, with one *split* of the keys that they see.
 */
#ifndef CL_OPS_ATTENTION_ARGS_H
#define CL_OPS_ATTENTION_ARGS_H

/* A tensor's offset, and its stride along each axis: 0 for one that it lacks or broadcasts. */
typedef struct {
    index_t offset, batch, head, row, element;
} attention_strides;

typedef struct {
    attention_strides q, new_keys, new_values, keys, values, mask, y;
    attention_strides lengths, cosines, sines, positions;
    index_t groups, members, queries;
    index_t blocks, splits; /* Of a group's rows, and of its keys. */
    index_t block_rows;     /* At most the kernel's TASK_ROWS. */
    index_t greatest_length;
    index_t query_offset;
    /* A query at p sees the keys after p - window, up to p + lookahead. Either may be vast. */
    index_t window, lookahead;
    index_t table_rows;
    index_t op, rope_op; /* What a bad length and a bad position are reported for. */
} attention_args;

typedef struct {
    lane_t scale, soft_cap;
} attention_reals;

#endif
