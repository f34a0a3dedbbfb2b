/*
 * How an op is defined, and the one path that every call takes:
 *
 *   1. The arguments are checked against the op's row: presence, devices, attribute types.
 *   2. `plan` checks the rest, and says what the results will be.
 *   3. Outputs are checked or allocated. One that overlaps an input gets a temporary.
 *   4. The call is offered to the backend: to the general slot, or by `native` to the op's own.
 *      If that declines, `rule` rewrites it.
 *
 * An op NAME is a row of <clarion/ops.def>, and the op_def NAME_op in a file of src/ops/.
 */
#ifndef DISPATCH_OP_H
#define DISPATCH_OP_H

#include "device/tensor.h"
#include "dispatch/attribute.h"

enum { MAX_OP_INPUTS = 16, MAX_OP_ATTRIBUTES = 12 };

typedef struct op_def op_def;

typedef struct op_call {
    const op_def *op;
    clarion_device *device;        /* NULL when results are only being inferred. */
    clarion_tensor *const *inputs; /* All that the row lists; NULL for an absent optional one. */
    size_t input_count;
    const void *params; /* The struct that the op's attributes point into. Its size is not read. */
    /* After `plan`: the tensor to write for each COMPUTED result; NULL if that is skipped. */
    clarion_tensor *const *outputs;
    size_t output_count;
    const attribute_setting *settings; /* For each attribute of a call by name; else NULL. */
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
    uint32_t in_place_on; /* OP_IN_PLACE for this result alone, on the inputs in this bit mask. */
} op_result;

enum {
    /* `native` and `rule` both stay right when an output is exactly one of the inputs. */
    OP_IN_PLACE = 1,
    /* Inputs may be host scalars. */
    OP_TAKES_SCALARS = 2,
    /* Inputs may be on other devices, and the op orders its own use of them. */
    OP_TAKES_FOREIGN = 4,
    /* It needs only views and primitive copies, so it counts as native on every device. */
    OP_ALWAYS_NATIVE = 8,
    /* As OP_IN_PLACE, but for the first input alone. */
    OP_IN_PLACE_ON_FIRST = 16,
    /* Likewise for the last. */
    OP_IN_PLACE_ON_LAST = 32
};

struct op_def {
    clarion_op_info info;
    size_t position; /* In ops.def, if it is listed there. */
    /* Each list ends with an entry that has no name. */
    const clarion_parameter_info *inputs;
    const op_attribute *attributes; /* May be NULL. */
    const clarion_parameter_info *outputs;
    op_route route;
    unsigned traits; /* OP_* bits. */

    /* Fill in `results`, which start as ABSENT. Inputs may be placeholders. Changes nothing. */
    clarion_status (*plan)(const op_call *call, op_result *results);
    /*
     * These two run only if some output has elements, but an input may still be empty. Either may
     * be NULL. `native` returns CLARION_DECLINED, with nothing queued, to fall to the rule. An
     * op whose route is GENERAL needs a `native` only if its slot takes other params than it does.
     */
    clarion_status (*native)(const op_call *call);
    clarion_status (*rule)(const op_call *call);
    /* Append to the op's name in a trace, where that alone says too little. May be NULL. */
    void (*detail)(const op_call *call, clarion_message *name);
    const void *variant; /* Tells functions that several ops share which this is. May be NULL. */
};

/* Each listed op's definition, and the columns that OP_ROW() takes from the list. */
#define CLARION_OP(symbol, name, family, route, ...)                                               \
    extern const op_def name##_op;                                                                 \
    static const char family_name_of_##name[] __attribute__((unused)) = #family;                   \
    enum { ID_OF_##name = CLARION_OP_##symbol, ROUTE_OF_##name = ROUTE_##route };
#include <clarion/ops.def>

/* For writing rows. */
/* clang-format off */
#define OP_INFO(id, name, family, dtypes, flags, formula) \
    {sizeof(clarion_op_info), (name), (family), (formula), (dtypes), (id), (flags)}
/* The first initialisers of NAME_op. */
#define OP_ROW(name, dtypes, flags, formula) \
    .info = OP_INFO(ID_OF_##name, #name, family_name_of_##name, dtypes, flags, formula), \
    .route = (op_route)ROUTE_OF_##name, .position = OP_POSITION_##name
#define PARAMETERS(...) (const clarion_parameter_info[]){__VA_ARGS__, {0}}
#define FLAGGED_TENSOR(name, flags) \
    {sizeof(clarion_parameter_info), (name), NULL, NULL, CLARION_PARAMETER_TENSOR, (flags)}
#define TENSOR(name) FLAGGED_TENSOR(name, 0)
#define OPTIONAL_TENSOR(name) FLAGGED_TENSOR(name, CLARION_PARAMETER_OPTIONAL)
#define VARIADIC_TENSOR(name) FLAGGED_TENSOR(name, CLARION_PARAMETER_VARIADIC)
#define NO_INPUTS (const clarion_parameter_info[]){{0}}
/* clang-format on */

size_t parameter_count(const clarion_parameter_info *list);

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

/* Whether a call by name left the OPTIONAL attribute unset whose field of its params this is. */
bool attribute_is_unset(const op_call *call, const void *field);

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
                          size_t input_count, const void *params, clarion_tensor **out);

/* The same with an entry in each array for every input and output that the row lists. */
clarion_status op_run_listed(const op_def *op, clarion_device *device,
                             clarion_tensor *const *inputs, const void *params,
                             clarion_tensor **const *targets);
#define INPUTS(...) ((clarion_tensor *const[]){__VA_ARGS__})
#define TARGETS(...) ((clarion_tensor **const[]){__VA_ARGS__})

/* As op_run(), but each wanted output receives a placeholder, and the device is NULL. */
clarion_status op_infer(const op_call *call, clarion_tensor **const *targets);

/* Step 1 of op_run() and op_infer(). */
clarion_status op_check_arguments(const op_call *call);

/* Step 4, for a call whose outputs are ready to be written. It may return CLARION_DECLINED. */
clarion_status op_offer_general(const op_call *call);

/* The same for a `native`, which gives the params that the slot is to see. */
clarion_status op_offer_general_as(const op_call *call, const void *params);

#endif
