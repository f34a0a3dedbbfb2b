/* The table of the ONNX operators that the provider runs. Each topic's rows have a file here. */
#ifndef ONNXRUNTIME_OPS_OPERATORS_H
#define ONNXRUNTIME_OPS_OPERATORS_H

#include "onnxruntime/graph/graph.h"

/* A later definition of an operator may mean something else, so it is not claimed. */
enum { NEWEST_OPSET = 29, NEWEST_CONTRIB_OPSET = 1 };

typedef struct op_context op_context;

enum {
    OPERATOR_GROWS = 1,      /* Small inputs may give a large result. */
    OPERATOR_SHAPE_ONLY = 2, /* It needs its input's shape, and not the elements. */
    OPERATOR_UNARY = 4,      /* Further inputs only give a dtype. */
    OPERATOR_SELECTS = 8,    /* It only copies, negates or zeroes elements, so it never rounds. */
    OPERATOR_READS_4_BITS = 16, /* Its inputs may be int4 or uint4 constants. */
    OPERATOR_DRAWS = 32,        /* Each run gives other results, from the node's `stream`. */
    OPERATOR_NULLARY = 64,      /* It has no inputs. Its `dtypes` are those of its result. */
    OPERATOR_WAITS = 128,       /* It reads the device's results back, to size its own. */
};

/* What the time of an operator follows. passes/payoff.c estimates it from this. */
typedef enum operator_work {
    WORK_BYTES, /* Those of its inputs and its result. */
    WORK_VIEW,  /* Nothing: its result is its input's memory. */
    WORK_GEMM,
    WORK_CONV,
    WORK_CONV_TRANSPOSE,
    WORK_ATTENTION,
    WORK_RECURRENT,
} operator_work;

#define INPUT(k) (1U << (k))
#define SELECTS .flags = OPERATOR_SELECTS

/*
 * What a row knows of its operator. ONNX Runtime adds inputs, outputs and attributes to its own
 * operators without a new opset, so each of their rows has one, and a node with more does not fit.
 */
typedef struct operator_signature {
    size_t inputs, outputs;
    const char *attributes; /* Their names, with spaces between. */
} operator_signature;

#define KNOWS(inputs, outputs, attributes) .signature = {inputs, outputs, attributes}

/* An operator may have several rows. The first that fits a node is its row. */
struct operator_row {
    const char *type;
    clarion_dtype_set dtypes;     /* Those of the first input. */
    const char *when[2];          /* If set: an attribute, and the text that it must have. */
    operator_signature signature; /* If set. */
    /* If set: why this node cannot be run, or NULL if it can. */
    const char *(*obstacle)(const node *n);
    operator_work work;
    int since;            /* Older definitions differ. */
    unsigned flags;       /* OPERATOR_* bits. */
    unsigned host_inputs; /* INPUT() bits: those that hold shapes, axes and the like. */
    /* INPUT() bits: those that stay halves even when `run` computes in f32. */
    unsigned half_inputs;
    /* INPUT() bits: pasts, whose elements `run` must reach through cache.h. */
    unsigned cache_inputs;
    /* If not 0: a weight [..., in], which `run` finds in the node's `packed` if it is a constant.
     */
    size_t packed_input;

    void (*run)(op_context *ctx);
    const void *detail; /* For a `run` that serves several rows. */

    /* An elementwise operator has these instead of `run`. formula.h has their syntax. */
    const char *formula;
    const char *combine;
    const char *activation; /* Its name for clarion_activation_init(), if it can be an epilogue. */
};

/* Each ends in a row without a type. */
extern const operator_row einsum_rows[], recurrent_rows[], signal_rows[];
extern const operator_row elementwise_rows[], reduction_rows[], shape_rows[], movement_rows[],
    creation_rows[], norm_rows[], skip_norm_rows[], matmul_rows[], quantized_rows[], conv_rows[],
    pool_rows[];
extern const operator_row conversion_rows[], int8_product_rows[];
extern const operator_row attention_rows[], group_query_rows[], multi_head_rows[], rotary_rows[],
    fused_attention_rows[];
extern const operator_row resize_rows[], grid_rows[], col2im_rows[];
extern const operator_row scatter_rows[], nonzero_rows[], suppression_rows[], random_rows[];

/* Set the node's row if a device with these dtypes computes it rightly. If not, say why. */
bool operator_assign(node *n, clarion_dtype_set device_dtypes, clarion_message *reason);

/* Make `n` an operator of another type, which is known to have a row for it. */
void operator_change(node *n, const char *type);

static inline bool operator_reads_on_host(const operator_row *row, size_t input)
{
    return input < 32 && (row->host_inputs & INPUT(input));
}

/* Whether this input is packed at load time, so that a run gets only its shape. */
static inline bool operator_packs(const node *n, size_t input)
{
    const value *v = node_input(n, input);
    return input && input == n->row->packed_input && n->location == ON_DEVICE && v &&
           v->is_constant && v->shape.rank >= 2;
}

static inline bool operator_reads_cache(const operator_row *row, size_t input)
{
    return input < 32 && (row->cache_inputs & INPUT(input));
}

#endif
