/* The op table, and calling its ops by name. clarion.h states the rules that all ops follow. */
#ifndef CLARION_CALL_H
#define CLARION_CALL_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

typedef enum clarion_parameter_type {
    CLARION_PARAMETER_TENSOR = 1, /**< An input or an output; the rest are attributes. */
    CLARION_PARAMETER_BOOL = 2,
    CLARION_PARAMETER_INT = 3,
    CLARION_PARAMETER_FLOAT = 4,
    CLARION_PARAMETER_SCALAR = 5, /**< A number of any kind. */
    CLARION_PARAMETER_INT_LIST = 6,
    CLARION_PARAMETER_DTYPE = 7,
    CLARION_PARAMETER_CHOICE = 8, /**< One of `choices`; as a number, its position there. */
    CLARION_PARAMETER_TEXT = 9,
    CLARION_PARAMETER_FLOAT_LIST = 10 /**< Set it from text. A short one repeats. */
} clarion_parameter_type;

enum clarion_parameter_flag {
    /** An input that may be NULL, or an attribute that may stay unset without a default. */
    CLARION_PARAMETER_OPTIONAL = 1,
    /** An input that stands for one or more tensors, or an output with one for each of those. */
    CLARION_PARAMETER_VARIADIC = 2
};

/** An input, attribute or output of an op. It lasts as long as the library. Grows at its end. */
typedef struct clarion_parameter_info {
    size_t size;
    const char *name;
    const char *default_text;   /**< As clarion_call_set_text() reads it; NULL if there is none. */
    const char *const *choices; /**< Of a CHOICE: names, and then NULL. */
    clarion_parameter_type type;
    uint32_t flags; /**< CLARION_PARAMETER_OPTIONAL and CLARION_PARAMETER_VARIADIC. */
} clarion_parameter_info;

enum clarion_op_flag {
    CLARION_OP_IS_ELEMENTWISE = 1, /**< It takes host scalars, and may be part of an expression. */
    CLARION_OP_IS_PRIMITIVE = 2    /**< Every backend implements it, and it has no rule. */
};

/** A row of the op table. It lasts as long as the library. Grows at its end. */
typedef struct clarion_op_info {
    size_t size;
    const char *name;
    const char *family;       /**< Such as "activation". */
    const char *formula;      /**< What it computes, for a person to read. */
    clarion_dtype_set dtypes; /**< Those that its main input, or else its result, may have. */
    clarion_op id;
    uint32_t flags; /**< CLARION_OP_IS_* bits. */
} clarion_op_info;

/** A row by position, or NULL past the last. Positions may change from release to release. */
CLARION_API const clarion_op_info *clarion_op_at(size_t index);

/** The row with this id, or NULL. */
CLARION_API const clarion_op_info *clarion_op_describe(clarion_op op);

/** The row with this name. If there is none, the message suggests the nearest name. */
CLARION_API clarion_status clarion_op_find(const char *name, const clarion_op_info **info);

/** An op's inputs, attributes and outputs by position; each gives NULL past the last. */
CLARION_API const clarion_parameter_info *clarion_op_input(clarion_op op, size_t index);
CLARION_API const clarion_parameter_info *clarion_op_attribute(clarion_op op, size_t index);
CLARION_API const clarion_parameter_info *clarion_op_output(clarion_op op, size_t index);

typedef enum clarion_support {
    CLARION_SUPPORT_NONE = 0,    /**< The op or the device lacks the dtype. */
    CLARION_SUPPORT_BY_RULE = 1, /**< libclarion rewrites it into other ops on the same device. */
    CLARION_SUPPORT_NATIVE = 2   /**< The backend has code for it, or it only makes views. */
} clarion_support;

/** How this handle runs `op` on `dtype`. A native op may still leave unusual calls to its rule. */
CLARION_API clarion_support clarion_op_support(const clarion_device *device, clarion_op op,
                                               clarion_dtype dtype);

/**
 * An op with values for its attributes. It can run any number of times, on any device, and from
 * several threads at once provided that none is setting an attribute.
 */
typedef struct clarion_call clarion_call;

/** Make a call of the op with this name, with its attributes at their defaults. */
CLARION_API clarion_status clarion_call_create(const char *op_name, clarion_call **call);

/** Free a call; NULL is allowed. */
CLARION_API void clarion_call_release(clarion_call *call);

/** Set any attribute but a TEXT. A DTYPE or a CHOICE takes its enum's value as an INT. */
CLARION_API clarion_status clarion_call_set_scalar(clarion_call *call, const char *attribute,
                                                   clarion_scalar value);

/** Set an INT_LIST or a FLOAT_LIST from a copy of `values`. */
CLARION_API clarion_status clarion_call_set_list(clarion_call *call, const char *attribute,
                                                 const int64_t *values, size_t count);

/** Set any attribute from text: "true", "-1", "1e-5", "0,2", "" (an empty list), "f16", "NHWC". */
CLARION_API clarion_status clarion_call_set_text(clarion_call *call, const char *attribute,
                                                 const char *text);

/**
 * Queue the op on `device`.
 *
 * Inputs and outputs are in the table's order. An optional input may be NULL, or left off the end.
 * Outputs left off the end are not wanted. Each entry of `outputs` is a tensor to write into, or
 * NULL to receive a new one; it stays NULL if these attributes do not produce that output.
 */
CLARION_API clarion_status clarion_call_run(clarion_device *device, const clarion_call *call,
                                            clarion_tensor *const *inputs, size_t input_count,
                                            clarion_tensor **outputs, size_t output_count);

/**
 * Check the call and find its results' dtypes and shapes, without a device and without running it.
 * The inputs may be placeholders. Each entry of `outputs` receives a placeholder to release, or
 * NULL if these attributes do not produce that output.
 */
CLARION_API clarion_status clarion_call_infer(const clarion_call *call,
                                              clarion_tensor *const *inputs, size_t input_count,
                                              clarion_tensor **outputs, size_t output_count);

CLARION_END_DECLS

#endif
