/* The three kernels for products, and the host's side of cl/ops/gemm/gemm.cl, which they share. */
#ifndef OPENCL_OPS_GEMM_KERNEL_H
#define OPENCL_OPS_GEMM_KERNEL_H

#include "opencl/launch/schedule.h"
#include "opencl/ops/gemm/gemm.h"

/* Of the batch. The host runs any others. */
enum { KERNEL_LOOPS = 2 };

/* It bounds a work-item's loops. Longer sums go to the rule, whose reductions divide them. */
enum { GPU_MOST_DEPTH = 16 * MAX_ITEM_VECTORS };

typedef enum factor_form {
    FORM_ALONG_DEPTH,
    FORM_ACROSS_DEPTH,
    FORM_PANELS,
    FORM_PATCHES
} factor_form;

/* It has no padding. */
typedef struct product_variant {
    operands_variant operands;
    uint32_t is_long; /* See product_is_long(). */
    uint8_t a_form, b_form;
    uint8_t tile;      /* Each kernel has one number for its width, */
    uint8_t item_rows; /* and those that make tiles keep this many rows in registers. */
} product_variant;

product_variant product_variant_of(const clarion_queue *queue, const product *p);

/* Start a source, and define what gemm.cl needs. */
void product_write(source *s, const product_variant *v);

typedef struct product_launch {
    int64_t work[4];
    int64_t groups, group_size;
    int64_t local_bytes[3]; /* Of the kernel's last arguments, and then zeros. */
} product_launch;

clarion_status product_enqueue(clarion_queue *queue, kernel *k, const product *p,
                               const product_variant *v, const product_launch *launch,
                               clarion_message *error);

/* The panel that cl/ops/gemm/cpu.cl reads without packing it, in any schedule. */
int64_t blocks_panel_columns(const clarion_queue *queue, clarion_dtype dtype);

/* Each takes a product with at most KERNEL_LOOPS loops. */
clarion_status product_run_blocks(clarion_queue *queue, const product *p, clarion_message *error);
clarion_status product_run_tiles(clarion_queue *queue, const product *p, clarion_message *error);
clarion_status product_run_row(clarion_queue *queue, const product *p, clarion_message *error);

#endif
