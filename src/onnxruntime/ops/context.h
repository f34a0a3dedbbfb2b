/*
 * The context in which one node runs, and the toolkit that operators are written with.
 *
 * The context owns the tensors and the memory that these functions return. It also keeps its first
 * failure, after which they do nothing and return NULL or zeros. So an operator reads as its
 * formula, and needs to check `status` only before it relies on a size.
 */
#ifndef ONNXRUNTIME_OPS_CONTEXT_H
#define ONNXRUNTIME_OPS_CONTEXT_H

#include "onnxruntime/ops/operators.h"

struct op_context {
    const node *node;
    clarion_device *device; /* The handle for the node's location. */
    clarion_device *host;
    bool is_dry; /* The run is only to compile, and must leave the session as it was. */
    struct boundary *boundary;
    struct memo *memo;
    clarion_tensor **inputs;
    clarion_tensor **outputs;

    clarion_status status;
    clarion_tensor *result; /* Of the call in progress. */
    struct kept_tensor *kept;
    arena arena;
};

void ctx_clear(op_context *ctx);

/* Record a failure, unless there is one already. */
#define CTX_REFUSE(ctx, kind, ...)                                                                 \
    ((ctx)->status = (ctx)->status ? (ctx)->status : REFUSE(kind, __VA_ARGS__))

/* Record the status of a call to libclarion. True if nothing has failed so far. */
bool ctx_check(op_context *ctx, clarion_status status);

/* Take over a reference; NULL is allowed. */
clarion_tensor *ctx_keep(op_context *ctx, clarion_tensor *tensor);

/* Finish a call that was given `&ctx->result`. */
clarion_tensor *ctx_result(op_context *ctx, clarion_status status);

/* The result of function(device, ..., &out). Use it at most once in a statement. */
#define CALL(ctx, function, ...)                                                                   \
    ((ctx)->status ? NULL                                                                          \
                   : ctx_result((ctx), (function)((ctx)->device, __VA_ARGS__, &(ctx)->result)))

/* The result of an expression. The tensors are for its names, in the order of their first use. */
#define EVAL(ctx, text, ...)                                                                       \
    ctx_eval((ctx), (text), (clarion_tensor *const[]){__VA_ARGS__},                                \
             COUNT_OF(((clarion_tensor *const[]){__VA_ARGS__})))
clarion_tensor *ctx_eval(op_context *ctx, const char *text, clarion_tensor *const *inputs,
                         size_t count);

/* NULL if it is absent. */
clarion_tensor *ctx_input(const op_context *ctx, size_t k);

/* Whether anything uses this output. */
bool ctx_wants(const op_context *ctx, size_t k);

/* Set an output, cast to its stored dtype. */
void ctx_set_output(op_context *ctx, size_t k, clarion_tensor *tensor);

/*
 * Where to compute the output `k`, which must then have the shape `s`, so that it need not be
 * copied to ONNX Runtime; or NULL. Give it to the next CALL() through `ctx->result`, which takes
 * over the reference. It has the output's stored dtype.
 */
clarion_tensor *ctx_destination(op_context *ctx, size_t k, shape s);

/* The elements of one of the row's `host_inputs`; none if it is absent. */
integers ctx_integers(op_context *ctx, size_t k);

/* The same, but from the attribute of this name if the node has it, as older opsets do. */
integers ctx_integers_or_attribute(op_context *ctx, size_t k, const char *name);

/* As ctx_integers(), but rounded to f32. */
reals ctx_reals(op_context *ctx, size_t k);

/* The one element of a host input, or `preset` if it is absent. */
clarion_scalar ctx_number(op_context *ctx, size_t k, clarion_scalar preset);

/* An axis in [0, rank), from one that may count from the end. */
size_t ctx_axis(op_context *ctx, int64_t axis, size_t rank);

/* `sizes` as a shape. They may be negative. */
shape ctx_shape(op_context *ctx, integers sizes);

/* Host scalars, for EVAL. */
clarion_tensor *ctx_int(op_context *ctx, int64_t number);
clarion_tensor *ctx_real(op_context *ctx, double number);

/* The shape of NULL has rank 0. */
shape shape_of(const clarion_tensor *tensor);

/* The product of the sizes of the axes in [first, end). */
int64_t shape_span(const shape *of, size_t first, size_t end);

/* Channels that are last in memory stay so. */
clarion_tensor *ctx_cast(op_context *ctx, clarion_tensor *x, clarion_dtype dtype);
clarion_tensor *ctx_reshape(op_context *ctx, clarion_tensor *x, shape to);
clarion_tensor *ctx_permute(op_context *ctx, clarion_tensor *x, const int64_t *order, size_t count);
/* x with a new axis of size 1, which is at `axis` in the result. */
clarion_tensor *ctx_unsqueeze(op_context *ctx, clarion_tensor *x, size_t axis);
/* x[start:end:stride] along one axis, by Python's rules. */
clarion_tensor *ctx_slice(op_context *ctx, clarion_tensor *x, size_t axis, int64_t start,
                          int64_t end, int64_t stride);
clarion_tensor *ctx_reverse(op_context *ctx, clarion_tensor *x, size_t axis);
/* The i64 values from `start` up to `end`, followed by `trailing` axes of size 1. */
clarion_tensor *ctx_positions(op_context *ctx, int64_t start, int64_t end, size_t trailing);

/*
 * Convolutions are fastest with the channels last in memory, so they leave their results that way,
 * as views with ONNX's order of axes. Operators that follow keep it so with these three.
 */
bool has_channels_last(const clarion_tensor *x);
/* Whether a result of these should have too: it does if over a third of their elements have. */
bool favour_channels_last(clarion_tensor *const *tensors, size_t count);
/* [N, C, ...] as [N, ..., C], and back. */
clarion_tensor *ctx_channels_last(op_context *ctx, clarion_tensor *x);
clarion_tensor *ctx_channels_first(op_context *ctx, clarion_tensor *x);

#endif
