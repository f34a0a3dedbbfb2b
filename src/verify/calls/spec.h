/*
 * A call as one line of text: an op, its attributes, and then its inputs.
 *
 *   layer_norm eps=0 f16[8,512] none f16[512]   `none` leaves out an optional input
 *   index_select f32[5,19] i64[7]<5             the indices are from 0 to 4
 *   matmul f32[8,64] f32[32,64]'                a view with the last two axes swapped
 *   eval silu(a)*b f32[4096] f32[4096]          an expression, without spaces
 *
 * A capital letter that stands alone is a variable, so that one line serves any dtype and shape:
 *
 *   T  the dtype             N  the first size              E  the number of elements
 *   F  its compute dtype     L  the last size               G  the attribute `groups`
 *   S  the shape             A  the size of the axis that the attribute `axis` names
 *   R  the shape without L   C  the channels: the second size, or L where `layout` is NHWC
 *   H  half of L             P  the planes, N times C
 *   B  the blocks in L       Q  the bytes in a block, by the attributes `block` and `bits`
 */
#ifndef VERIFY_CALLS_SPEC_H
#define VERIFY_CALLS_SPEC_H

#include "verify/case.h"

typedef struct input_spec {
    clarion_dtype dtype; /* CLARION_DTYPE_NONE for `none`. */
    shape shape;         /* Before any transpose. */
    int64_t limit;       /* Its values must be at least 0 and less than this. 0 if they are free. */
    bool is_transposed;
} input_spec;

typedef struct call_spec {
    clarion_message text;      /* The line, with its variables replaced. */
    const clarion_op_info *op; /* NULL for an expression. */
    short_text expression;
    struct {
        short_text name, value;
    } attributes[MAX_CASE_ATTRIBUTES];
    size_t attribute_count;
    input_spec inputs[MAX_CASE_INPUTS];
    size_t input_count;
} call_spec;

typedef struct call_variables {
    clarion_dtype dtype;
    shape shape; /* Of rank 1 or more. */
    /* NULL, or words that end with NULL. A NAME=VALUE that the op has overrides the line's. */
    const char *const *attributes;
} call_variables;

/* `variables` may be NULL if the line has none. */
clarion_status call_spec_parse(const char *line, const call_variables *variables, call_spec *spec,
                               clarion_message *error);

/* The last value that an attribute was given, or else its default, or else "". */
const char *call_spec_text(const call_spec *spec, const char *name);

/* The same as an integer or a flag, or else 0. */
int64_t call_spec_integer(const call_spec *spec, const char *name);

/* The op with its attributes. Release it after a failure too; clarion_last_error() says why. */
clarion_status call_spec_create_call(const call_spec *spec, clarion_call **call);

/* The op's attribute with this name, or NULL. */
const clarion_parameter_info *op_attribute_named(clarion_op op, const char *name);

#endif
