/* What the *layers*, matmul, linear and conv2d, share: dtypes, packed weights and their rule. */
#ifndef OPS_LINALG_LAYER_H
#define OPS_LINALG_LAYER_H

#include "expression/rule.h"
#include "ops/linalg/epilogue.h"

/* The inputs of all three, as far as they have them. */
enum { LAYER_X, LAYER_WEIGHT, LAYER_BIAS, LAYER_RESIDUAL, LAYER_INPUTS };

/* The rules keep their temporaries to about this many elements, or to the size of an input. */
enum { RULE_ELEMENTS = 1 << 22 };

/* The result's dtype, from those of the first two inputs. */
clarion_status layer_dtype(const op_call *call, clarion_dtype *dtype);

/* Check the bias of a layer whose result has this dtype, and `count` channels. */
clarion_status layer_check_bias(const op_call *call, clarion_dtype dtype, int64_t count);

/* Check the bias, the residual and the activation of a layer with this result. */
clarion_status layer_check_epilogue(const op_call *call, const clarion_activation *activation,
                                    const op_result *result);

/*
 * The rule of a call with a residual: the layer without it, which the backend may still take, and
 * then elementwise ops. `bare_params` are the call's, but with no activation.
 */
clarion_status layer_compose_residual(const op_call *call, const void *bare_params,
                                      const clarion_activation *activation);

/* out = activation(sums), which overwrites the sums. `activation` may be NULL. */
void rule_store_activated(rule *r, clarion_tensor *out, clarion_tensor *sums,
                          const clarion_activation *activation);

/* Slots take no empty views, and a residual only if their backend says so. */
bool layer_suits_slot(const op_call *call);

static inline clarion_view view_through(const clarion_tensor *t, const layout *l)
{
    return view_of_layout(l, t->storage->buffer, t->dtype);
}

/* A quantised weight[n, k]. */
typedef struct quantized_format {
    int64_t bits, block, n, k;
} quantized_format;

struct clarion_packed_weight {
    clarion_op op;          /* The layer that it serves. */
    clarion_tensor *tensor; /* It has the weight's shape. With a panel, only slots can read it. */
    int64_t panel;
    /* A quantised weight is as in <clarion/backend/quantized.h>, with its codes as `tensor`. */
    clarion_tensor *scales, *zero_points;
    quantized_format format;
    int64_t groups; /* Of an integer layer, whose `tensor` has the buffer of the packed form. */
};

/* Of `packing`, only the layout and the groups need be set. */
clarion_status weight_pack(clarion_device *device, clarion_op op, clarion_tensor *weight,
                           clarion_packing_args packing, clarion_packed_weight **packed);

/* Refuse a caller's weight that `op` does not take, or else prepare it for reading. */
clarion_status weight_prepare(clarion_device *device, clarion_op op, const clarion_tensor *weight,
                              size_t rank);

/* Refuse a caller's weight that is NULL, or was packed for another op. */
clarion_status weight_check(const clarion_packed_weight *weight, clarion_op op);

/* Copy to a packed weight if `packs`, and otherwise from it. Both have the weight's shape. */
void rule_copy_panels(rule *r, clarion_tensor *packed, clarion_tensor *plain, int64_t panel,
                      bool packs);

/* An ordinary tensor with the elements of a weight that may be packed. */
clarion_tensor *rule_unpack(rule *r, clarion_tensor *weight, int64_t panel);

/* A tensor's buffer, seen through another layout. */
typedef struct contraction_operand {
    clarion_tensor *base; /* NULL for an absent bias. */
    layout layout;
} contraction_operand;

/*
 * out = activation(sum(a b) + bias). The bias has the shape of `out`. The factors have that shape
 * followed by the sizes in `summed`, whose strides stand apart so that any rank of `out` fits.
 */
typedef struct contraction {
    contraction_operand a, b, bias, out;
    shape summed;
    int64_t a_strides[MAX_RANK], b_strides[MAX_RANK];
    const clarion_activation *activation; /* NULL for none. */
} contraction;

/* Queue it as elementwise ops and reductions, a chunk of `out` at a time. */
clarion_status contract(clarion_device *device, const contraction *c);

#endif
