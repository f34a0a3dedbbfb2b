/* The operands of products and sliding windows: the host's side of cl/ops/gemm/operands.cl. */
#ifndef OPENCL_OPS_GEMM_OPERANDS_H
#define OPENCL_OPS_GEMM_OPERANDS_H

#include "core/layer.h"
#include "opencl/launch/geometry.h"
#include "opencl/runtime/queue.h"

enum { OPERAND_A, OPERAND_B, OPERAND_OUT, OPERAND_BIAS, OPERAND_COUNT };

/* Places below this leave room in a 32-bit index for the overhang of a tile or a window. */
#define MAX_NARROW_OFFSET ((int64_t)1 << 30)

/* The part of a kernel's variant that these decide. It has no padding. */
typedef struct operands_variant {
    clarion_op activation;
    uint8_t flag;
    uint8_t width;
    uint8_t index_bits;
    uint8_t aligned;               /* A bit for each operand whose whole vectors are. */
    uint8_t dtypes[OPERAND_COUNT]; /* NONE for an absent bias. */
} operands_variant;

/* The sums of this dtype that one of a CPU's vector registers holds. */
int64_t register_lanes(const clarion_queue *queue, clarion_dtype dtype);

/* No operand is aligned yet. `reach` bounds the places and the counts that the kernel works with.
 */
operands_variant operands_choose(const clarion_queue *queue,
                                 const clarion_dtype dtypes[OPERAND_COUNT],
                                 const clarion_activation *activation, int64_t max_offset);

/* In the gpu schedule, give this operand's vectors 16 bytes in f16 and bf16 too. Then align. */
void operands_widen(operands_variant *v, const clarion_queue *queue, int operand);

/* Count an operand as aligned, where that helps, if `places`, an OR of all its steps, allows it. */
void operands_align(operands_variant *v, const clarion_queue *queue, int operand,
                    const clarion_buffer *buffer, int64_t offsets);

static inline clarion_dtype operands_sum_type(const operands_variant *v)
{
    return dtype_compute(v->dtypes[OPERAND_OUT]);
}

/* Start a source with all that cl/ops/gemm/operands.cl needs. */
void operands_write(source *s, const operands_variant *v);

/* Bind an operand as IMAGE too, and include cl/ops/gemm/image.cl. */
void operands_write_image(source *s, const operands_variant *v, int operand);

typedef struct activation_args {
    cl_double room[3];
} activation_args;

/* The argument points into `numbers`. `activation` may be NULL. */
kernel_arg activation_pack(activation_args *numbers, const operands_variant *v,
                           const clarion_activation *activation);

/* The members of a kernel's struct of index_t, in order. */
typedef struct field_list {
    size_t count;
    int64_t values[64];
} field_list;

void add_fields(field_list *list, const int64_t *values, size_t count);

#define ADD_FIELDS(list, ...)                                                                      \
    add_fields((list), (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

/* A bound on the coordinates that windows reach along y (i = 0) or x, spare lanes included. */
int64_t window_coordinates(const clarion_view *image, const clarion_window *window, size_t i);

/* A bound on how far from the image the places of those lie, or MAX_ELEMENTS if that is less. */
int64_t window_overhang(const clarion_view *image, const clarion_window *window);

/* The greatest place of a view. */
int64_t view_max_offset(const clarion_view *view);

#endif
