/* A case: one call of an op, with its inputs on the host and its attributes as text. */
#ifndef VERIFY_CASE_H
#define VERIFY_CASE_H

#include "verify/host_tensor.h"
#include "verify/random.h"

enum { MAX_CASE_INPUTS = 20, MAX_CASE_OUTPUTS = 8, MAX_CASE_ATTRIBUTES = 12 };

/* How a case's tensors lie in their buffers. Offsets are unaligned in all three. */
typedef enum verify_layout {
    LAYOUT_DENSE,   /* Row-major. */
    LAYOUT_STRIDED, /* Permuted, reversed and spread out, so that no stride is 0 or 1. */
    LAYOUT_MIXED,   /* Anything, each tensor for itself, which takes many programs. */
    LAYOUT_COUNT
} verify_layout;

/* What the cases that share a compiled program have in common. */
typedef struct verify_plan {
    const clarion_op_info *op;
    clarion_dtype dtype; /* One of the op's. */
    unsigned variant;    /* A form of the call; the family says what each means. */
    verify_layout layout;
} verify_plan;

typedef struct case_attribute {
    const char *name;
    short_text value;
} case_attribute;

typedef struct verify_case {
    verify_plan plan;
    uint64_t seed;
    unsigned draw; /* Which of the plan's cases this is, from 0. */
    rng random;
    clarion_dtype_set device_dtypes;
    bool denormals; /* Whether the device keeps them. */

    host_tensor inputs[MAX_CASE_INPUTS];
    size_t input_count;
    case_attribute attributes[MAX_CASE_ATTRIBUTES];
    size_t attribute_count;
    /* Set these where the defaults do not serve. */
    size_t output_count; /* 0 for all that the op has. */
    bool in_place;       /* Output k must be input k, wherever their shapes and dtypes agree. */
    bool is_aligned;     /* Every tensor starts where any vector is aligned. */

    /* If memory or room runs out, new tensors are empty, and the check reports this. */
    bool overflowed;
    struct allocation *allocations;
} verify_case;

/* Start a case without inputs. Its random numbers follow from the plan, `seed` and `draw`. */
void case_begin(verify_case *c, const clarion_device *device, const verify_plan *plan,
                uint64_t seed, unsigned draw);

/* Free all memory that the functions below gave out. */
void case_end(verify_case *c);

/* Zeroed memory, or NULL. */
void *case_allocate(verify_case *c, int64_t count, size_t size);

/* A tensor of zeros. */
host_tensor case_tensor(verify_case *c, clarion_dtype dtype, const shape *s);

/* A copy of `t`, cast to `dtype`. */
host_tensor case_convert(verify_case *c, const host_tensor *t, clarion_dtype dtype);

/* Each of these adds the next input: zeros, a host scalar, or an optional one that is left out. */
host_tensor *case_add_input(verify_case *c, clarion_dtype dtype, const shape *s);
void case_add_scalar(verify_case *c, clarion_scalar value);
void case_add_absent(verify_case *c);

/* Set an attribute, or replace its value. `name` must outlast the case. */
void case_set_text(verify_case *c, const char *name, const char *text);
void case_set_scalar(verify_case *c, const char *name, clarion_scalar value);
void case_set_list(verify_case *c, const char *name, const int64_t *values, size_t count);

static inline void case_set_bool(verify_case *c, const char *name, bool value)
{
    case_set_text(c, name, value ? "true" : "false");
}

static inline void case_set_int(verify_case *c, const char *name, int64_t value)
{
    case_set_scalar(c, name, clarion_scalar_int(value));
}

static inline void case_set_real(verify_case *c, const char *name, double value)
{
    case_set_scalar(c, name, clarion_scalar_float(value));
}

/* An attribute's value, or else its default. Without either: "", and CLARION_SCALAR_NONE. */
const char *case_get_text(const verify_case *c, const char *name);
clarion_scalar case_get_scalar(const verify_case *c, const char *name);

/* How many outputs the call asks for. */
size_t case_output_count(const verify_case *c);

#endif
