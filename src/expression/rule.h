/*
 * The toolkit of composite rules.
 *
 * A `rule` owns the temporaries that its functions return, and remembers the first failure. After
 * one, they all do nothing and return NULL, so a rule reads straight through without checks:
 *
 *     rule r = rule_begin(call->device);
 *     clarion_tensor *top = RULE_REDUCE(&r, CLARION_OP_REDUCE_MAX, axes, "x", x);
 *     RULE_STORE(&r, call->outputs[0], "x - top", x, top);
 *     return rule_end(&r);
 *
 * The text is an expression whose names are those of the C variables that follow it. f16 and bf16
 * tensors count as f32 in it, so temporaries are in the compute type. Each text is one fused pass
 * on a backend that takes expressions.
 */
#ifndef EXPRESSION_RULE_H
#define EXPRESSION_RULE_H

#include "dispatch/op.h"

typedef struct rule {
    clarion_device *device;
    clarion_status status;
    size_t count;
    clarion_tensor *temporaries[64]; /* A loop should begin a rule for each round. */
} rule;

static inline rule rule_begin(clarion_device *device)
{
    return (rule){.device = device};
}

/* Release the temporaries, and return the first failure. */
clarion_status rule_end(rule *r);

/* Make a call that returns a status, unless an earlier step failed. */
#define RULE_STEP(r, call) ((void)((r)->status == CLARION_OK && ((r)->status = (call))))

/* An output for such a call: it points at NULL, and the rule will own what is put there. */
clarion_tensor **rule_output(rule *r);

typedef struct rule_formula {
    const char *text;
    const char *names;
    clarion_tensor *const *tensors;
} rule_formula;

#define RULE_FORMULA(text, ...)                                                                    \
    ((rule_formula){(text), #__VA_ARGS__, (clarion_tensor *const[]){__VA_ARGS__}})

/* The value of the text. */
#define RULE_EVAL(r, ...) rule_eval((r), RULE_FORMULA(__VA_ARGS__))
/* Its reduction over a bit mask of axes, which may be 0. They stay, with size 1. */
#define RULE_REDUCE(r, op, axes, ...) rule_reduce((r), (op), (axes), RULE_FORMULA(__VA_ARGS__))
/* Write it to `out`, cast to that dtype. Its shape must be that of `out`. */
#define RULE_STORE(r, out, ...)                                                                    \
    rule_store((r), (clarion_tensor *[]){(out)}, 1, RULE_FORMULA(__VA_ARGS__))

clarion_tensor *rule_eval(rule *r, rule_formula formula);
clarion_tensor *rule_reduce(rule *r, clarion_op op, uint64_t axes, rule_formula formula);
/* With a tensor for each of the text's outputs. That of a closing reduction is not cast. */
void rule_store(rule *r, clarion_tensor **outputs, size_t count, rule_formula formula);

/* Host scalars. */
clarion_tensor *rule_int(rule *r, int64_t value);
clarion_tensor *rule_float(rule *r, double value);

clarion_tensor *rule_create(rule *r, clarion_dtype dtype, const shape *s);
/* The i64 tensor 0, 1, 2, ... in row-major order. */
clarion_tensor *rule_iota(rule *r, const shape *s);
/* `t` itself if it has this dtype. */
clarion_tensor *rule_cast(rule *r, clarion_tensor *t, clarion_dtype dtype);
clarion_tensor *rule_view(rule *r, clarion_tensor *t, const layout *l);
clarion_tensor *rule_broadcast(rule *r, clarion_tensor *t, const shape *s);
/* A view where one serves, and otherwise a copy. */
clarion_tensor *rule_reshape(rule *r, clarion_tensor *t, const shape *s);

/* Set every element of a prepared output to `value`, cast to its dtype. It is a primitive. */
clarion_status tensor_fill(clarion_device *device, clarion_tensor *out, clarion_scalar value);

#endif
