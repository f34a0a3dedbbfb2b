#include "expression/fold.h"

#include <float.h>
#include <math.h>

#include "core/scalar.h"

typedef enum ordering { LESS = -1, EQUAL, GREATER, UNORDERED } ordering;

static const host_number not_folded = {.kind = CLARION_SCALAR_NONE};

static host_number of_bool(bool value)
{
    return (host_number){CLARION_SCALAR_BOOL, bigint_of(value), value};
}

static host_number of_integer(bigint value)
{
    return (host_number){CLARION_SCALAR_INT, value, bigint_to_double(value)};
}

static host_number of_real(double value)
{
    return (host_number){CLARION_SCALAR_FLOAT, .real = value};
}

host_number host_number_of(clarion_scalar value)
{
    if (value.kind == CLARION_SCALAR_BOOL)
        return of_bool(value.integer);
    if (value.kind == CLARION_SCALAR_INT)
        return of_integer(bigint_of(value.integer));
    return value.kind == CLARION_SCALAR_FLOAT ? of_real(value.real) : not_folded;
}

bool host_number_is_big(const host_number *number)
{
    return number->kind == CLARION_SCALAR_INT && !bigint_fits_i64(number->integer);
}

clarion_scalar host_number_as_scalar(const host_number *number)
{
    if (number->kind == CLARION_SCALAR_FLOAT || host_number_is_big(number))
        return clarion_scalar_float(number->real);
    return (clarion_scalar){.kind = number->kind, .integer = bigint_to_i64(number->integer)};
}

/* Comparisons and selections. */

static bigint whole_value(const host_number *a)
{
    return a->kind == CLARION_SCALAR_FLOAT ? bigint_of_double(a->real) : a->integer;
}

/* Rounding to f64 keeps order, so only a tie there needs the exact integers. */
static ordering compare(const host_number *a, const host_number *b)
{
    if (isunordered(a->real, b->real))
        return UNORDERED;
    if (a->real != b->real)
        return a->real < b->real ? LESS : GREATER;
    if (a->kind == CLARION_SCALAR_FLOAT && b->kind == CLARION_SCALAR_FLOAT)
        return EQUAL;
    return (ordering)bigint_compare(whole_value(a), whole_value(b));
}

/* The maximum if `side` is GREATER, or the minimum if it is LESS. NaN wins, and -0 < +0. */
static const host_number *extreme(ordering side, const host_number *a, const host_number *b)
{
    ordering order = compare(a, b);
    if (order == UNORDERED)
        return isnan(a->real) ? a : b;
    if (order == EQUAL)
        order = signbit(a->real) ? LESS : GREATER;
    return order == side ? a : b;
}

static host_number promote(const host_number *a, clarion_scalar_kind kind)
{
    host_number promoted = *a;
    if (kind > a->kind)
        promoted.kind = kind;
    return promoted;
}

static host_number fold_any_kind(clarion_op op, clarion_scalar_kind kind,
                                 const host_number *const *x)
{
    switch (op) {
    case CLARION_OP_EQUAL:
        return of_bool(compare(x[0], x[1]) == EQUAL);
    case CLARION_OP_NOT_EQUAL:
        return of_bool(compare(x[0], x[1]) != EQUAL);
    case CLARION_OP_LESS_THAN:
        return of_bool(compare(x[0], x[1]) == LESS);
    case CLARION_OP_LESS_EQUAL:
        return of_bool(compare(x[0], x[1]) <= EQUAL);
    case CLARION_OP_GREATER_THAN:
        return of_bool(compare(x[1], x[0]) == LESS);
    case CLARION_OP_GREATER_EQUAL:
        return of_bool(compare(x[1], x[0]) <= EQUAL);
    case CLARION_OP_ISNAN:
        return of_bool(isnan(x[0]->real));
    case CLARION_OP_ISINF:
        return of_bool(isinf(x[0]->real));
    case CLARION_OP_ISFINITE:
        return of_bool(isfinite(x[0]->real));
    case CLARION_OP_WHERE:
        return promote(x[0]->real != 0 ? x[1] : x[2], kind);
    case CLARION_OP_MAXIMUM:
        return promote(extreme(GREATER, x[0], x[1]), kind);
    case CLARION_OP_MINIMUM:
        return promote(extreme(LESS, x[0], x[1]), kind);
    case CLARION_OP_CLAMP:
        return promote(extreme(LESS, extreme(GREATER, x[0], x[1]), x[2]), kind);
    case CLARION_OP_REAL:
    case CLARION_OP_CONJ:
        return *x[0];
    case CLARION_OP_IMAG:
        return (host_number){.kind = kind};
    default:
        return not_folded;
    }
}

/* Floats. */

static double (*unary_function(clarion_op op))(double)
{
    static const struct {
        clarion_op op;
        double (*function)(double);
    } functions[] = {
        {CLARION_OP_ABS, fabs},    {CLARION_OP_FLOOR, floor},     {CLARION_OP_CEIL, ceil},
        {CLARION_OP_TRUNC, trunc}, {CLARION_OP_ROUND, nearbyint}, {CLARION_OP_SQRT, sqrt},
        {CLARION_OP_EXP, exp},     {CLARION_OP_EXPM1, expm1},     {CLARION_OP_LOG, log},
        {CLARION_OP_LOG1P, log1p}, {CLARION_OP_SIN, sin},         {CLARION_OP_COS, cos},
        {CLARION_OP_ASIN, asin},   {CLARION_OP_ACOS, acos},       {CLARION_OP_ATAN, atan},
        {CLARION_OP_SINH, sinh},   {CLARION_OP_COSH, cosh},       {CLARION_OP_TANH, tanh},
        {CLARION_OP_ASINH, asinh}, {CLARION_OP_ACOSH, acosh},     {CLARION_OP_ATANH, atanh},
        {CLARION_OP_ERF, erf},     {CLARION_OP_ERFC, erfc},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (functions[i].op == op)
            return functions[i].function;
    return NULL;
}

/* From the exact remainder, since a / b can round up to the next whole number. */
static double floored_quotient(double a, double b)
{
    if (b == 0)
        return a / b;
    double rest = fmod(a, b);
    double quotient = round((a - rest) / b);
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient -= 1;
    return copysign(quotient, a / b);
}

static double floored_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static host_number fold_reals(clarion_op op, double a, double b, double c)
{
    switch (op) {
    case CLARION_OP_ADD:
        return of_real(a + b);
    case CLARION_OP_SUBTRACT:
        return of_real(a - b);
    case CLARION_OP_MULTIPLY:
        return of_real(a * b);
    case CLARION_OP_DIVIDE:
        return of_real(a / b);
    case CLARION_OP_FLOOR_DIVIDE:
        return of_real(floored_quotient(a, b));
    case CLARION_OP_TRUNCATE_DIV:
        return of_real(trunc(a / b));
    case CLARION_OP_REMAINDER:
        return of_real(floored_remainder(a, b));
    case CLARION_OP_FMOD:
        return of_real(fmod(a, b));
    case CLARION_OP_POW:
        return of_real(pow(a, b));
    case CLARION_OP_NEG:
        return of_real(-a);
    case CLARION_OP_SCALE:
        return of_real(b * a + c);
    case CLARION_OP_SIGN:
        return of_real(isnan(a) ? a : (a > 0) - (a < 0));
    case CLARION_OP_RSQRT:
        return of_real(1 / sqrt(a));
    case CLARION_OP_RECIPROCAL:
        return of_real(1 / a);
    case CLARION_OP_ATAN2:
        return of_real(atan2(a, b));
    default:
        return unary_function(op) ? of_real(unary_function(op)(a)) : not_folded;
    }
}

/* Integers. Operands have at most DBL_MAX_EXP bits. */

_Static_assert(BIGINT_BITS > DBL_MAX_EXP + DBL_MANT_DIG + 4, "true_quotient() needs the most room");

static clarion_status refuse_too_large(void)
{
    return REFUSE(CLARION_ERR_VALUE, "an integer is too large for f64, whose limit is 1.8e308");
}

static clarion_status multiply(bigint a, bigint b, bigint *product)
{
    if (bigint_bit_length(a) + bigint_bit_length(b) > DBL_MAX_EXP + 1)
        return refuse_too_large();
    *product = bigint_multiply(a, b);
    return CLARION_OK;
}

/* The exponent is not negative. */
static clarion_status power(bigint base, bigint exponent, bigint *result)
{
    *result = bigint_of(1);
    for (int bit = bigint_bit_length(exponent); bit-- > 0;) {
        TRY(multiply(*result, *result, result));
        if (bigint_bit(exponent, bit))
            TRY(multiply(*result, base, result));
    }
    return CLARION_OK;
}

static clarion_status divide(clarion_op op, bigint a, bigint b, bigint *result)
{
    if (bigint_bit_length(b) == 0)
        return REFUSE(CLARION_ERR_DIVZERO, "an integer is divided by zero");
    bigint quotient = bigint_divide(a, b);
    bool rounds_down = op == CLARION_OP_FLOOR_DIVIDE || op == CLARION_OP_REMAINDER;
    bool is_exact = bigint_compare(bigint_multiply(quotient, b), a) == 0;
    if (rounds_down && !is_exact && bigint_is_negative(a) != bigint_is_negative(b))
        quotient = bigint_subtract(quotient, bigint_of(1));
    bool wants_rest = op == CLARION_OP_REMAINDER || op == CLARION_OP_FMOD;
    *result = wants_rest ? bigint_subtract(a, bigint_multiply(quotient, b)) : quotient;
    return CLARION_OK;
}

/* a / b, rounded once: the quotient gets three bits more than f64 has, and the last is sticky. */
static double true_quotient(const host_number *a, const host_number *b)
{
    int excess = bigint_bit_length(a->integer) - bigint_bit_length(b->integer);
    int scale = (int)max_i64(DBL_MANT_DIG + 3 - excess, 0);
    bigint dividend = bigint_shift(bigint_abs(a->integer), scale);
    bigint divisor = bigint_abs(b->integer);
    bigint quotient = bigint_divide(dividend, divisor);
    quotient.limbs[0] |= bigint_compare(bigint_multiply(quotient, divisor), dividend) != 0;
    return copysign(ldexp(bigint_to_double(quotient), -scale), a->real / b->real);
}

/* Whether converting the operands of a / b to f64 might round them. */
static bool needs_true_quotient(const host_number *a, const host_number *b)
{
    return a->kind != CLARION_SCALAR_FLOAT && b->kind != CLARION_SCALAR_FLOAT && b->real != 0 &&
           fmax(fabs(a->real), fabs(b->real)) >= 0x1p53;
}

static clarion_status shift(const graph_value *v, bigint a, double count, bigint *result)
{
    if (count < 0)
        return REFUSE(CLARION_ERR_VALUE, "the shift count is negative");
    int bits = (int)fmin(count, DBL_MAX_EXP);
    if (v->op == CLARION_OP_SHIFT_LEFT)
        return multiply(a, bigint_shift(bigint_of(1), bits), result);

    /* A logical shift needs a width, and that of a host scalar is 64. */
    if (!v->flag && bits > 0 && bigint_is_negative(a)) {
        if (!bigint_fits_i64(a))
            return REFUSE(CLARION_ERR_VALUE, "a logical shift takes no integer below -2^63");
        a = bigint_add(a, bigint_shift(bigint_of(1), 64));
    }
    *result = bigint_shift(a, -bits);
    return CLARION_OK;
}

/* The ops that cannot fail. a + b counts the bits of a & b twice, which gives | and ^. */
static host_number fold_infallible(clarion_op op, bigint a, bigint b)
{
    switch (op) {
    case CLARION_OP_ADD:
        return of_integer(bigint_add(a, b));
    case CLARION_OP_SUBTRACT:
        return of_integer(bigint_subtract(a, b));
    case CLARION_OP_NEG:
        return of_integer(bigint_negate(a));
    case CLARION_OP_ABS:
        return of_integer(bigint_abs(a));
    case CLARION_OP_SIGN:
        return of_integer(bigint_of(bigint_compare(a, bigint_of(0))));
    case CLARION_OP_FLOOR:
    case CLARION_OP_CEIL:
    case CLARION_OP_TRUNC:
    case CLARION_OP_ROUND:
        return of_integer(a);
    case CLARION_OP_BITWISE_NOT:
        return of_integer(bigint_subtract(bigint_of(-1), a));
    case CLARION_OP_BITWISE_AND:
        return of_integer(bigint_and(a, b));
    case CLARION_OP_BITWISE_OR:
        return of_integer(bigint_subtract(bigint_add(a, b), bigint_and(a, b)));
    case CLARION_OP_BITWISE_XOR:
        return of_integer(bigint_subtract(bigint_add(a, b), bigint_shift(bigint_and(a, b), 1)));
    default:
        return not_folded;
    }
}

static clarion_status fold_integers(const graph_value *v, const host_number *const *x,
                                    host_number *result)
{
    bigint a = x[0]->integer, b = x[1]->integer, value;
    switch (v->op) {
    case CLARION_OP_MULTIPLY:
        TRY(multiply(a, b, &value));
        break;
    case CLARION_OP_SCALE:
        TRY(multiply(a, b, &value));
        value = bigint_add(value, x[2]->integer);
        break;
    case CLARION_OP_POW:
        if (bigint_is_negative(b)) {
            *result = of_real(pow(x[0]->real, x[1]->real));
            return CLARION_OK;
        }
        TRY(power(a, b, &value));
        break;
    case CLARION_OP_FLOOR_DIVIDE:
    case CLARION_OP_REMAINDER:
    case CLARION_OP_TRUNCATE_DIV:
    case CLARION_OP_FMOD:
        TRY(divide(v->op, a, b, &value));
        break;
    case CLARION_OP_SHIFT_LEFT:
    case CLARION_OP_SHIFT_RIGHT:
        TRY(shift(v, a, x[1]->real, &value));
        break;
    default:
        *result = fold_infallible(v->op, a, b);
        return CLARION_OK;
    }
    *result = of_integer(value);
    return CLARION_OK;
}

/* Logic keeps them bools. A sum counts them, as in Python. */
static host_number fold_bools(clarion_op op, bool a, bool b)
{
    switch (op) {
    case CLARION_OP_ADD:
        return of_integer(bigint_of(a + b));
    case CLARION_OP_MULTIPLY:
    case CLARION_OP_BITWISE_AND:
        return of_bool(a && b);
    case CLARION_OP_BITWISE_OR:
        return of_bool(a || b);
    case CLARION_OP_BITWISE_XOR:
        return of_bool(a != b);
    case CLARION_OP_BITWISE_NOT:
        return of_bool(!a);
    default:
        return not_folded;
    }
}

clarion_status fold_op(const graph_value *v, clarion_scalar_kind promoted,
                       const host_number *numbers, host_number *result)
{
    /* The first operand stands in for those that the op lacks. */
    const host_number *x[MAX_NODE_OPERANDS];
    *result = not_folded;
    for (size_t k = 0; k < COUNT_OF(x); k++) {
        x[k] = &numbers[v->operands[k < v->count ? k : 0]];
        if (x[k]->kind == CLARION_SCALAR_NONE)
            return CLARION_OK;
    }

    *result = fold_any_kind(v->op, promoted, x);
    if (result->kind != CLARION_SCALAR_NONE)
        return CLARION_OK;
    if (promoted == CLARION_SCALAR_BOOL)
        *result = fold_bools(v->op, x[0]->real != 0, x[1]->real != 0);
    else if (promoted == CLARION_SCALAR_INT)
        TRY(fold_integers(v, x, result));
    else if (v->op == CLARION_OP_DIVIDE && needs_true_quotient(x[0], x[1]))
        *result = of_real(true_quotient(x[0], x[1]));
    else
        *result = fold_reals(v->op, x[0]->real, x[1]->real, x[2]->real);
    bool is_too_large = result->kind == CLARION_SCALAR_INT && isinf(result->real);
    return is_too_large ? refuse_too_large() : CLARION_OK;
}
