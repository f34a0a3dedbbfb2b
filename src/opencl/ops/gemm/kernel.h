/* The three kernels for products, and the host's side of cl/ops/gemm/gemm.cl, which they share. */
#ifndef OPENCL_OPS_GEMM_KERNEL_H
#define OPENCL_OPS_GEMM_KERNEL_H

#include "opencl/launch/schedule.h"
#include "opencl/ops/gemm/gemm.h"

/* Of the batch. The host runs any others. */
enum { KERNEL_LOOPS = 2 };

/* It bounds a work-item's loops. Longer sums go to the rule, whose reductions divide them. */
enum { GPU_MAX_K = 16 * MAX_ITEM_VECTORS };

typedef enum gemm_loader {
    LOADER_ALONG_K,
    LOADER_STRIDED,
    LOADER_PACKED,
    LOADER_IM2COL
} gemm_loader;

/* It has no padding. */
typedef struct gemm_variant {
    operands_variant operands;
    uint32_t uses_kahan; /* See product_is_long(). */
    uint8_t a_loader, b_loader;
    uint8_t tile;      /* Each kernel has one number for its width, */
    uint8_t item_rows; /* and those that make tiles keep this many rows in registers. */
} gemm_variant;

gemm_variant gemm_variant_of(const clarion_queue *queue, const gemm_problem *p);

/* Start a source, and define what gemm.cl needs. */
void gemm_write(source *s, const gemm_variant *v);

typedef struct gemm_launch {
    int64_t work[4];
    int64_t groups, group_size;
    int64_t local_bytes[3]; /* Of the kernel's last arguments, and then zeros. */
} gemm_launch;

clarion_status gemm_enqueue(clarion_queue *queue, kernel *k, const gemm_problem *p,
                            const gemm_variant *v, const gemm_launch *launch,
                            clarion_message *error);

/* The panel that cl/ops/gemm/cpu.cl reads without packing it, in any schedule. */
int64_t gemm_panel_columns(const clarion_queue *queue, clarion_dtype dtype);

/* Each takes a product with at most KERNEL_LOOPS loops. */
clarion_status gemm_cpu_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);
clarion_status gemm_gpu_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);
clarion_status gemv_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);

#endif
