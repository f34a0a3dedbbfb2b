#include "fusion/fold.h"

#include <math.h>

static const clarion_scalar not_folded = {.kind = CLARION_SCALAR_NONE};

static clarion_scalar fold_comparison(clarion_op op, bool is_less, bool is_equal, bool is_greater)
{
    switch (op) {
    case CLARION_OP_EQUAL:
        return clarion_scalar_bool(is_equal);
    case CLARION_OP_NOT_EQUAL:
        return clarion_scalar_bool(!is_equal);
    case CLARION_OP_LESS_THAN:
        return clarion_scalar_bool(is_less);
    case CLARION_OP_LESS_EQUAL:
        return clarion_scalar_bool(is_less || is_equal);
    case CLARION_OP_GREATER_THAN:
        return clarion_scalar_bool(is_greater);
    case CLARION_OP_GREATER_EQUAL:
        return clarion_scalar_bool(is_greater || is_equal);
    default:
        return not_folded;
    }
}

static clarion_scalar fold_integers(clarion_op op, int64_t a, int64_t b)
{
    uint64_t x = (uint64_t)a;
    uint64_t y = (uint64_t)b;
    switch (op) {
    case CLARION_OP_ADD:
        return clarion_scalar_int((int64_t)(x + y));
    case CLARION_OP_SUBTRACT:
        return clarion_scalar_int((int64_t)(x - y));
    case CLARION_OP_MULTIPLY:
        return clarion_scalar_int((int64_t)(x * y));
    case CLARION_OP_NEG:
        return clarion_scalar_int((int64_t)-x);
    case CLARION_OP_SHIFT_LEFT:
        return clarion_scalar_int(y < 64 ? (int64_t)(x << y) : 0);
    default:
        return fold_comparison(op, a < b, a == b, b < a);
    }
}

static clarion_scalar fold_reals(clarion_op op, double a, double b)
{
    switch (op) {
    case CLARION_OP_ADD:
        return clarion_scalar_float(a + b);
    case CLARION_OP_SUBTRACT:
        return clarion_scalar_float(a - b);
    case CLARION_OP_MULTIPLY:
        return clarion_scalar_float(a * b);
    case CLARION_OP_DIVIDE:
        return clarion_scalar_float(a / b);
    case CLARION_OP_NEG:
        return clarion_scalar_float(-a);
    case CLARION_OP_POW:
        return clarion_scalar_float(pow(a, b));
    case CLARION_OP_SQRT:
        return clarion_scalar_float(sqrt(a));
    default:
        return fold_comparison(op, a < b, a == b, b < a);
    }
}

static bool is_int_or_float(clarion_scalar value)
{
    return value.kind == CLARION_SCALAR_INT || value.kind == CLARION_SCALAR_FLOAT;
}

clarion_scalar fold_scalars(clarion_op op, clarion_scalar a, clarion_scalar b)
{
    if (!is_int_or_float(a) || !is_int_or_float(b))
        return not_folded;
    if (a.kind == CLARION_SCALAR_INT && b.kind == CLARION_SCALAR_INT && op != CLARION_OP_DIVIDE &&
        op != CLARION_OP_SQRT)
        return fold_integers(op, a.integer, b.integer);
    return fold_reals(op, scalar_real(a), scalar_real(b));
}
