/*
 * The engine of attention and cached_attention. attention.c takes a call and launches its kernels,
 * plan.c divides the work, and source.c writes the programs. cl/ops/attention/args.h has the terms.
 */
#ifndef OPENCL_OPS_ATTENTION_ATTENTION_H
#define OPENCL_OPS_ATTENTION_ATTENTION_H

#include "opencl/launch/args.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/storage.h"

/* A longer head goes to the rule. */
enum { MAX_HEAD_SIZE = 512 };

/* The sizes that a plan depends on. */
typedef struct attention_shape {
    int64_t groups; /* In the whole batch. */
    int64_t rows;   /* Of each group. */
    int64_t keys;   /* The most that a group's rows can see. */
    int64_t key_size, value_size;
    clarion_dtype kv_dtype;
    bool has_soft_cap;
} attention_shape;

/* How a kernel divides a task. The fields are the kernels' macros of the same names. */
typedef struct attention_tiling {
    uint16_t is_decode; /* Otherwise a tile kernel. */
    uint16_t width, threads, task_rows, key_step;
    uint16_t span;                                  /* gpu schedule. */
    uint16_t key_chunk, value_chunk, stage_vectors; /* Its tile kernel. */
} attention_tiling;

typedef struct attention_plan {
    attention_tiling tiling;
    int64_t block_rows, blocks, splits;
    double task_cost;
} attention_plan;

/* For work-groups of at most `max_threads`. False if the device has too little for any. */
bool attention_plan_choose(attention_plan *plan, const clarion_queue *queue,
                           const attention_shape *s, int64_t max_threads);

/* The dtype of an absent input is CLARION_DTYPE_NONE. */
typedef struct attention_variant {
    attention_tiling tiling;
    uint16_t key_size, value_size, pairs;
    uint8_t index_bits;
    uint8_t q_dtype, kv_dtype, mask_dtype, length_dtype, table_dtype, position_dtype;
    uint8_t row_access; /* Of q, the new rows, the tables and y. */
    uint8_t kv_access;
    uint8_t is_interleaved, has_soft_cap, appends;
} attention_variant;

/* The kernel that the variant's tiling is for. */
clarion_status attention_find_kernel(clarion_queue *queue, const attention_variant *v, kernel **k,
                                     clarion_message *error);

/* Its helpers. They are shared by the variants that differ in nothing that they use. */
clarion_status attention_find_append(clarion_queue *queue, const attention_variant *v,
                                     int64_t row_tasks, kernel **k, clarion_message *error);
clarion_status attention_find_combine(clarion_queue *queue, const attention_variant *v,
                                      int64_t threads, kernel **k, clarion_message *error);

#endif
