/* An op's attributes. Each has a row that points at its field of the op's params struct. */
#ifndef DISPATCH_ATTRIBUTE_H
#define DISPATCH_ATTRIBUTE_H

#include "core/layout.h"
#include "device/error.h"

enum { MAX_LIST = 4 * MAX_RANK, MAX_PARAMS_SIZE = 256 };

/* Room for the params struct of any op. */
typedef union any_params {
    size_t size;
    _Alignas(max_align_t) char bytes[MAX_PARAMS_SIZE];
} any_params;

/* The C type of a field. */
typedef enum field_type {
    FIELD_BOOL,
    FIELD_ENUM,
    FIELD_INT64, /* Signed or not. */
    FIELD_DOUBLE,
    FIELD_SCALAR, /* A clarion_scalar serves any numeric attribute, and is NONE while unset. */
    FIELD_LIST,   /* A clarion_int_list. A default must be empty. */
    FIELD_ARRAY,  /* Of int64_t. By name, a shorter list repeats to fill it. */
    FIELD_REALS,  /* The same of double. */
    FIELD_TEXT
} field_type;

typedef struct op_attribute {
    clarion_parameter_info info;
    size_t offset, bytes;
    size_t params_size;
    const char *init_text; /* The default in a params struct, where a call by name has none. */
    field_type field;
    bool is_appended; /* It was added after the op's release, so older plugins lack it. */
} op_attribute;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FIELD_TYPE_OF(value) \
    _Generic((value), bool: FIELD_BOOL, unsigned: FIELD_ENUM, int64_t: FIELD_INT64, \
             uint64_t: FIELD_INT64, double: FIELD_DOUBLE, clarion_scalar: FIELD_SCALAR, \
             clarion_int_list: FIELD_LIST, int64_t *: FIELD_ARRAY, double *: FIELD_REALS, \
             const char *: FIELD_TEXT)

/* A row in full. Its last arguments are designated initialisers of op_attribute. */
#define NAMED_ATTRIBUTE(text, params, member, kind, ...) \
    {.info.size = sizeof(clarion_parameter_info), .info.name = (text), \
     .info.type = CLARION_PARAMETER_##kind, .field = FIELD_TYPE_OF(((params *)0)->member), \
     .offset = offsetof(params, member), .bytes = sizeof ((params *)0)->member, \
     .params_size = sizeof(params) + 0 * sizeof(char[sizeof(params) <= MAX_PARAMS_SIZE ? 1 : -1]), \
     __VA_ARGS__}
/* NOLINTEND(bugprone-macro-parentheses) */
#define DEFAULT(text) .info.default_text = (text)
#define REQUIRED DEFAULT(NULL)
#define OPTIONAL .info.flags = CLARION_PARAMETER_OPTIONAL
#define CHOICES(names) .info.choices = (names)

/* A row that has its field's name: ATTRIBUTE(clarion_axis_params, axis, INT, DEFAULT("-1")). */
#define ATTRIBUTE(params, member, ...) NAMED_ATTRIBUTE(#member, params, member, __VA_ARGS__)
#define ATTRIBUTES(...) (const op_attribute[]){__VA_ARGS__, END_OF_ATTRIBUTES}
#define END_OF_ATTRIBUTES {.info.name = NULL}
/* clang-format on */

/* What a call by name was given for an attribute, as far as its field cannot show that. */
typedef struct attribute_setting {
    bool is_set;
    int64_t wide_integer; /* The value, if it needs more than an enum's 32 bits; else 0. */
    clarion_int_list list;
} attribute_setting;

/* NULL is an empty list. */
size_t attribute_count(const op_attribute *list);

static inline const void *attribute_field(const op_attribute *row, const void *params)
{
    return (const char *)params + row->offset;
}

/* Each of these writes the attribute's field, unless it refuses the value. */
clarion_status attribute_set_scalar(const op_attribute *row, clarion_scalar value, void *params);
/* The field may borrow the values. */
clarion_status attribute_set_list(const op_attribute *row, clarion_int_list list, void *params);
/* For any type but INT_LIST. The field of a TEXT borrows the text. */
clarion_status attribute_set_text(const op_attribute *row, const char *text, void *params);

/* Read "0,2", or what Python prints: "[0, 2]" and "(3,)". `list` points into `values`. */
clarion_status attribute_parse_list(const op_attribute *row, const char *text,
                                    int64_t values[MAX_LIST + 1], clarion_int_list *list);

/* Check the field of a call that is about to run. `setting` is NULL for a typed call. */
clarion_status attribute_check(const op_attribute *row, const void *params,
                               const attribute_setting *setting);

#endif
