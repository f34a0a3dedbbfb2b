/* One function for each row of elementwise.def, each written from the op's definition. */
#ifndef REFERENCE_OPERATORS_H
#define REFERENCE_OPERATORS_H

#include "reference/elements.h"

/* One element's operands: the op's inputs, and then its attributes but the flag. */
typedef struct operands {
    clarion_scalar at[MAX_NODE_OPERANDS];
    clarion_dtype dtype; /* Of the operands, the condition of `where` aside. */
    bool flag;
    bool divided_by_zero; /* For the op to set. */
} operands;

/* The caller rounds the result, or wraps it, to the result's dtype. */
typedef clarion_scalar operator_fn(operands *in);

#define CLARION_ELEMENTWISE(id, symbol, name, ...) MUST_BE_DEFINED operator_fn operator_##name;
#include <clarion/elementwise.def>

/* Those, by the position of their rows. */
extern operator_fn *const operators[ELEMENTWISE_ROW_COUNT];

/* A layer's activation of a sum. */
clarion_scalar activate(const clarion_activation *activation, clarion_scalar x);

static inline bool are_integers(const operands *in)
{
    return dtype_in(in->dtype, DTYPES_BITS);
}

static inline bool are_complex(const operands *in)
{
    return dtype_in(in->dtype, DTYPES_COMPLEX);
}

static inline wide real_at(const operands *in, size_t position)
{
    return in->at[position].real;
}

static inline clarion_scalar real_result(wide value)
{
    return clarion_scalar_float((double)value);
}

/* Integer arithmetic is done without a sign, where it wraps. */
static inline uint64_t bits_at(const operands *in, size_t position)
{
    return (uint64_t)in->at[position].integer;
}

static inline clarion_scalar bits_result(uint64_t bits)
{
    return clarion_scalar_int((int64_t)bits);
}

/* For real numbers of one kind. NaN wins, and -0 is less than +0. */
clarion_scalar greater_of(clarion_scalar a, clarion_scalar b);
clarion_scalar lesser_of(clarion_scalar a, clarion_scalar b);

/* For real numbers of one kind, as C compares them. */
static inline bool is_less(clarion_scalar a, clarion_scalar b)
{
    return a.kind == CLARION_SCALAR_FLOAT ? a.real < b.real : a.integer < b.integer;
}

#endif
