/*
 * One node's run, and the toolkit that operators are written with.
 *
 * A step owns the tensors and the memory that these functions return. It also remembers its first
 * failure, after which they do nothing and return NULL or zeros. So an operator reads as its
 * formula, and needs to check `status` only before it relies on a size.
 */
#ifndef ONNXRUNTIME_OPS_STEP_H
#define ONNXRUNTIME_OPS_STEP_H

#include "onnxruntime/ops/operators.h"

struct step {
    const node *node;
    clarion_device *device; /* The handle for the node's place. */
    clarion_device *host;
    clarion_tensor **inputs;
    clarion_tensor **outputs;

    clarion_status status;
    clarion_tensor *result; /* Of the call in progress. */
    struct kept_tensor *kept;
    arena arena;
};

void step_clear(step *s);

/* Fail the step, unless it has failed already. */
#define STEP_REFUSE(s, kind, ...)                                                                  \
    ((s)->status = (s)->status ? (s)->status : REFUSE(kind, __VA_ARGS__))

/* Note the status of a call to libclarion, and return whether the step is still sound. */
bool step_check(step *s, clarion_status status);

/* Take over a reference; NULL is allowed. */
clarion_tensor *step_keep(step *s, clarion_tensor *tensor);

/* Finish a call that was given `&s->result`. */
clarion_tensor *step_result(step *s, clarion_status status);

/* The result of function(device, ..., &out). Use it at most once in a statement. */
#define CALL(s, function, ...)                                                                     \
    ((s)->status ? NULL : step_result((s), (function)((s)->device, __VA_ARGS__, &(s)->result)))

/* The result of an expression. The tensors are for its names, in the order of their first use. */
#define EVAL(s, text, ...)                                                                         \
    step_eval((s), (text), (clarion_tensor *const[]){__VA_ARGS__},                                 \
              COUNT_OF(((clarion_tensor *const[]){__VA_ARGS__})))
clarion_tensor *step_eval(step *s, const char *text, clarion_tensor *const *inputs, size_t count);

/* NULL if it is absent. */
clarion_tensor *step_input(const step *s, size_t k);

/* Whether anything uses this output. */
bool step_wants(const step *s, size_t k);

/* Set an output, cast to its stored dtype. */
void step_yield(step *s, size_t k, clarion_tensor *tensor);

/* The elements of one of the row's `host_inputs`; none if it is absent. */
integers step_integers(step *s, size_t k);

/* The same, but from the attribute of this name if the node has it, as older opsets do. */
integers step_integers_or_attribute(step *s, size_t k, const char *name);

/* The one element of a host input, or `preset` if it is absent. */
clarion_scalar step_number(step *s, size_t k, clarion_scalar preset);

/* An axis in [0, rank), from one that may count from the end. */
size_t step_axis(step *s, int64_t axis, size_t rank);

/* `sizes` as a shape. They may be negative. */
shape step_shape(step *s, integers sizes);

/* Host scalars, for EVAL. */
clarion_tensor *step_int(step *s, int64_t number);
clarion_tensor *step_real(step *s, double number);

/* That of NULL has rank 0. */
shape shape_of(const clarion_tensor *tensor);

/* The product of the sizes of the axes in [first, end). */
int64_t shape_span(const shape *of, size_t first, size_t end);

clarion_tensor *step_cast(step *s, clarion_tensor *x, clarion_dtype dtype);
clarion_tensor *step_reshape(step *s, clarion_tensor *x, shape to);
clarion_tensor *step_permute(step *s, clarion_tensor *x, const int64_t *order, size_t count);
/* x with a new axis of size 1, which is at `axis` in the result. */
clarion_tensor *step_unsqueeze(step *s, clarion_tensor *x, size_t axis);
/* x[start:end:stride] along one axis, by Python's rules. */
clarion_tensor *step_slice(step *s, clarion_tensor *x, size_t axis, int64_t start, int64_t end,
                           int64_t stride);
clarion_tensor *step_reverse(step *s, clarion_tensor *x, size_t axis);
/* The i64 values from `start` up to `end`, followed by `trailing` axes of size 1. */
clarion_tensor *step_positions(step *s, int64_t start, int64_t end, size_t trailing);

/*
 * Convolutions are fastest with the channels last in memory, so they leave their results that way,
 * as views with ONNX's order of axes. Operators that follow keep it so with these three.
 */
bool has_channels_last(const clarion_tensor *x);
/* [N, C, ...] as [N, ..., C], and back. */
clarion_tensor *step_channels_last(step *s, clarion_tensor *x);
clarion_tensor *step_channels_first(step *s, clarion_tensor *x);

#endif
