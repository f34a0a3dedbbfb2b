/*
 * How an op is defined, and the one path that every call takes:
 *
 *   1. The arguments are checked against the op's row: presence, devices, attribute types.
 *   2. `plan` checks the rest, and says what the results will be.
 *   3. Outputs are checked or allocated. One that overlaps an input gets a temporary.
 *   4. `native` offers the call to the backend. If that declines, `rule` rewrites it.
 */
#ifndef DISPATCH_OP_H
#define DISPATCH_OP_H

#include "device/tensor.h"

enum { MAX_OP_INPUTS = 16, MAX_OP_ATTRIBUTES = 12 };

/* An attribute's value. BOOL, INT, DTYPE and CHOICE are in scalar.integer, FLOAT in scalar.real. */
typedef struct op_value {
    clarion_scalar scalar; /* Of kind NONE while an optional attribute is unset. */
    const int64_t *list;
    size_t count;
    const char *text;
} op_value;

typedef struct op_def op_def;

typedef struct op_call {
    const op_def *op;
    clarion_device *device;        /* NULL when results are only being inferred. */
    clarion_tensor *const *inputs; /* All that the row lists; NULL for an absent optional one. */
    size_t input_count;
    const op_value *attributes; /* In the row's order. */
    /* After `plan`: the tensor to write for each COMPUTED result; NULL if that is skipped. */
    clarion_tensor *const *outputs;
    size_t output_count;
} op_call;

typedef enum result_kind {
    RESULT_ABSENT,   /* These attributes do not produce it. */
    RESULT_COMPUTED, /* The op writes it. */
    RESULT_VIEW      /* It is `base` seen through `layout`, and needs no work. */
} result_kind;

typedef struct op_result {
    result_kind kind;
    clarion_dtype dtype;
    layout layout;        /* Of a COMPUTED result, only the shape counts. */
    clarion_tensor *base; /* For a COMPUTED result: an input that it updates by default, or NULL. */
    bool may_skip;        /* If the caller does not want it, the op gets NULL, not a temporary. */
    bool reads_widely; /* An element depends on inputs elsewhere, so OP_IN_PLACE does not hold. */
} op_result;

enum {
    /* `native` and `rule` both stay right when an output is exactly one of the inputs. */
    OP_IN_PLACE = 1,
    /* Inputs may be host scalars. */
    OP_TAKES_SCALARS = 2,
    /* Inputs may be on other devices, and the op orders its own use of them. */
    OP_TAKES_FOREIGN = 4,
    /* It needs only views and primitive copies, so it counts as native on every device. */
    OP_ALWAYS_NATIVE = 8
};

struct op_def {
    clarion_op_info info;
    /* Each list ends with an entry that has no name. */
    const clarion_parameter_info *inputs;
    const clarion_parameter_info *attributes; /* May be NULL. */
    const clarion_parameter_info *outputs;
    unsigned traits; /* OP_* bits. */

    /* Fill in `results`, which start as ABSENT. Inputs may be placeholders. Changes nothing. */
    clarion_status (*plan)(const op_call *call, op_result *results);
    /*
     * These two run only if some output has elements, but an input may still be empty. Either may
     * be NULL. `native` returns CLARION_DECLINED, with nothing queued, to fall to the rule.
     */
    clarion_status (*native)(const op_call *call);
    clarion_status (*rule)(const op_call *call);
    /* Append to the op's name in a trace, where that alone says too little. May be NULL. */
    void (*detail)(const op_call *call, clarion_message *name);
};

/* The ops of one source file. op_table.c lists the families. */
typedef struct op_family {
    const op_def *ops;
    size_t count;
} op_family;

/* For writing rows. */
/* clang-format off */
#define OP_INFO(id, name, family, dtypes, flags, formula) \
    {sizeof(clarion_op_info), (name), (family), (formula), (dtypes), (id), (flags)}
#define PARAMETERS(...) (const clarion_parameter_info[]){__VA_ARGS__, {0}}
#define PARAMETER(name, type, preset, choices, flags) \
    {sizeof(clarion_parameter_info), (name), (preset), (choices), CLARION_PARAMETER_##type, (flags)}
#define TENSOR(name) PARAMETER(name, TENSOR, NULL, NULL, 0)
#define OPTIONAL_TENSOR(name) PARAMETER(name, TENSOR, NULL, NULL, CLARION_PARAMETER_OPTIONAL)
#define VARIADIC_TENSOR(name) PARAMETER(name, TENSOR, NULL, NULL, CLARION_PARAMETER_VARIADIC)
/* `preset` is the default as text. With NULL, the caller must set the attribute. */
#define ATTRIBUTE(name, type, preset) PARAMETER(name, type, preset, NULL, 0)
#define OPTIONAL_ATTRIBUTE(name, type) PARAMETER(name, type, NULL, NULL, CLARION_PARAMETER_OPTIONAL)
#define CHOICE_ATTRIBUTE(name, choices, preset) PARAMETER(name, CHOICE, preset, choices, 0)
/* clang-format on */

size_t parameter_count(const clarion_parameter_info *list);

/* For writing typed functions. An optional DTYPE is unset if it is CLARION_DTYPE_NONE. */

static inline op_value value_of_scalar(clarion_scalar scalar)
{
    return (op_value){.scalar = scalar};
}

static inline op_value value_of_bool(bool flag)
{
    return value_of_scalar(clarion_scalar_bool(flag));
}

static inline op_value value_of_int(int64_t integer)
{
    return value_of_scalar(clarion_scalar_int(integer));
}

static inline op_value value_of_float(double real)
{
    return value_of_scalar(clarion_scalar_float(real));
}

static inline op_value value_of_list(const int64_t *list, size_t count)
{
    return (op_value){.scalar.kind = CLARION_SCALAR_INT, .list = list, .count = count};
}

static inline op_value value_of_text(const char *text)
{
    return (op_value){.scalar.kind = text ? CLARION_SCALAR_INT : CLARION_SCALAR_NONE, .text = text};
}

static inline bool value_is_set(const op_value *value)
{
    return value->scalar.kind != CLARION_SCALAR_NONE;
}

/* For writing `plan`. */

static inline op_result result_computed(clarion_dtype dtype, const shape *s)
{
    return (op_result){.kind = RESULT_COMPUTED, .dtype = dtype, .layout.shape = *s};
}

static inline op_result result_like(const clarion_tensor *t)
{
    return result_computed(t->dtype, tensor_shape(t));
}

static inline op_result result_view(clarion_tensor *base, const layout *l)
{
    return (op_result){.kind = RESULT_VIEW, .dtype = base->dtype, .layout = *l, .base = base};
}

static inline op_result result_update(clarion_tensor *input)
{
    op_result result = result_like(input);
    result.base = input;
    return result;
}

/* "x", or "xs[2]" */
short_text format_input(const op_call *call, size_t index);
short_text format_output(const op_call *call, size_t index);

/* Checks of inputs by position. An absent input passes. */
clarion_status check_input_dtype(const op_call *call, size_t index, clarion_dtype_set allowed);
clarion_status check_same_dtype(const op_call *call, size_t index, size_t model);
clarion_status check_same_shape(const op_call *call, size_t index, size_t model);

/*
 * Run a call, of which `outputs` is not set yet. `targets` has an entry for each of its outputs:
 * the caller's `clarion_tensor **`, or NULL if that output is not wanted.
 */
clarion_status op_run(const op_call *call, clarion_tensor **const *targets);

/* The same for an op with one output. */
clarion_status op_run_one(const op_def *op, clarion_device *device, clarion_tensor *const *inputs,
                          size_t input_count, const op_value *attributes, clarion_tensor **out);

/* As op_run(), but each wanted output receives a placeholder, and the device is NULL. */
clarion_status op_infer(const op_call *call, clarion_tensor **const *targets);

/* Step 1 of those two. */
clarion_status op_check_arguments(const op_call *call);

#endif
