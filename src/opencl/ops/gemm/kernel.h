/* What the launches of the GEMM kernels share: the host's side of cl/ops/gemm/gemm.cl. */
#ifndef OPENCL_OPS_GEMM_KERNEL_H
#define OPENCL_OPS_GEMM_KERNEL_H

#include "opencl/launch/schedule.h"
#include "opencl/ops/gemm/gemm.h"

/* The batch loops that a kernel runs. The host runs any others. */
enum { KERNEL_LOOPS = 2 };

/* How an operand is read. kernel.c names the file of cl/ops/gemm/load/ for each. */
typedef enum gemm_loader {
    LOADER_ALONG_K, /* A matrix whose K is contiguous. */
    LOADER_STRIDED, /* Any other matrix. */
    LOADER_PACKED,  /* B in panels. */
    LOADER_QUANTIZED,
    LOADER_IM2COL,
    LOADER_IM2COL_BAND /* For A, in the cpu schedule. */
} gemm_loader;

static inline bool loader_is_im2col(gemm_loader loader)
{
    return loader == LOADER_IM2COL || loader == LOADER_IM2COL_BAND;
}

/* For B. */
static inline bool loader_runs_along_k(gemm_loader loader)
{
    return loader == LOADER_ALONG_K || loader == LOADER_QUANTIZED;
}

/* Variants are compared as bytes, so this has no padding. */
typedef struct gemm_variant {
    operands_variant operands;
    uint32_t uses_kahan;
    uint8_t a_loader, b_loader;
    uint8_t tile;      /* Vectors along N in a tile of cpu.cl. */
    uint8_t item_rows; /* The rows of a tile that one work-item keeps in registers. */
    quantized_variant quantized;
} gemm_variant;

/* No operand is marked as aligned yet. */
gemm_variant gemm_variant_of(const clarion_queue *queue, const gemm_problem *p);

/* For the cpu schedule: one that serves the product with or without a bias and a residual. */
gemm_variant gemm_general_variant_of(const clarion_queue *queue, const gemm_problem *p);

/* Mark them, once the width is final. To save programs, A, B and the output all count or none does.
 */
void gemm_align(gemm_variant *v, const clarion_queue *queue, const gemm_problem *p);

/* For gpu.cl: A and B count apart, and each only if none of its vectors is partial. */
void gemm_align_for_tiles(gemm_variant *v, const clarion_queue *queue, const gemm_problem *p);

/* Write the loaders, and then the kernel in `path`. Define the kernel's own macros first. */
void gemm_write(source *s, const gemm_variant *v, const char *path);

enum { MAX_LOCAL_BUFFERS = 3 };

typedef struct gemm_launch {
    gemm_blocking cpu;
    int64_t strip_columns;
    gemm_row_groups row_groups;
    int64_t groups, group_size;
    size_t local_count;
    kernel_arg locals[MAX_LOCAL_BUFFERS]; /* The kernel's arguments after GEMM_PARAMETERS. */
} gemm_launch;

clarion_status gemm_enqueue(clarion_queue *queue, kernel *k, const gemm_problem *p,
                            const gemm_variant *v, const gemm_launch *launch,
                            clarion_message *error);

/* The width of the panels that cl/ops/gemm/cpu.cl reads in place, whatever the queue's schedule. */
int64_t gemm_panel_columns(const clarion_queue *queue, clarion_dtype dtype);

/* The rows of its microkernel. */
int64_t gemm_tile_rows(const clarion_queue *queue);

/* Each takes a GEMM with at most KERNEL_LOOPS batch loops. */
clarion_status gemm_cpu_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);
clarion_status gemm_gpu_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);
clarion_status gemv_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);

/* The same for the gpu schedule. It declines, with nothing queued, what is not thin enough for it.
 */
clarion_status gemm_thin_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);

#endif
