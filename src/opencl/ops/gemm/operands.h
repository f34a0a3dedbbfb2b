/* Operands and epilogue, for GEMM and for ../conv: the host's side of cl/ops/gemm/operands.cl. */
#ifndef OPENCL_OPS_GEMM_OPERANDS_H
#define OPENCL_OPS_GEMM_OPERANDS_H

#include "core/layer.h"
#include "opencl/launch/geometry.h"
#include "opencl/runtime/queue.h"

enum { OPERAND_A, OPERAND_B, OPERAND_OUT, OPERAND_BIAS, OPERAND_RESIDUAL, OPERAND_COUNT };

/* Offsets below this leave room in a 32-bit index for the overhang of a tile or a window. */
#define MAX_NARROW_OFFSET ((int64_t)1 << 30)

/* The part of a kernel's variant that the operands and the epilogue decide. It has no padding. */
typedef struct operands_variant {
    clarion_op activation;
    uint32_t flag; /* The activation's; for a clamp, whether min <= max. */
    uint8_t width; /* Lanes in a vector. */
    uint8_t index_bits;
    /* A bit for each operand whose vectors are aligned. The residual's must be contiguous too. */
    uint8_t aligned;
    uint8_t dtypes[OPERAND_COUNT]; /* NONE for an absent bias or residual. */
} operands_variant;

/* The sums of this dtype that one of a CPU's vector registers holds. */
int64_t register_lanes(const clarion_queue *queue, clarion_dtype dtype);

/* `max_offset` bounds the kernel's offsets and counts. No operand is marked as aligned yet. */
operands_variant operands_choose(const clarion_queue *queue,
                                 const clarion_dtype dtypes[OPERAND_COUNT],
                                 const clarion_activation *activation, int64_t max_offset);

/* In the gpu schedule, make vectors 16 bytes if this operand is f16 or bf16. Call it before
 * aligning. */
void operands_widen(operands_variant *v, const clarion_queue *queue, int operand);

/* In the gpu schedule, mark an operand as aligned if it is. `offsets` ORs its offset and strides.
 */
void operands_align(operands_variant *v, const clarion_queue *queue, int operand,
                    const clarion_buffer *buffer, int64_t offsets);

static inline clarion_dtype operands_sum_type(const operands_variant *v)
{
    return dtype_compute(v->dtypes[OPERAND_OUT]);
}

/* Start a source with all that operands.cl and epilogue.cl need. */
void operands_write(source *s, const operands_variant *v);

/* Bind an operand as IMAGE too, for cl/ops/gemm/image.cl. */
void operands_write_image(source *s, const operands_variant *v, int operand);

typedef struct activation_args {
    cl_double room[3];
} activation_args;

/* The argument points into `numbers`. `activation` may be NULL. */
kernel_arg activation_pack(activation_args *numbers, const operands_variant *v,
                           const clarion_activation *activation);

/* A bound on the coordinates that windows reach along y (i = 0) or x, spare lanes included. */
int64_t window_coordinates(const clarion_view *image, const clarion_window *window, size_t i);

/* A bound on how far outside the image their offsets lie, capped at MAX_ELEMENTS. */
int64_t window_overhang(const clarion_view *image, const clarion_window *window);

/* The offset of the view's last element in memory. */
int64_t view_max_offset(const clarion_view *view);

#endif
