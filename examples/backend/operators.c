/* The elementwise primitives: the rows of <clarion/elementwise.def> that have no rule. */
#include <math.h>

#include "minimal.h"

/* clang-format off */

static double identity(double x)
{
    return x;
}

static double (*unary_function(clarion_op op))(double)
{
    switch (op) {
    case CLARION_OP_REAL:
    case CLARION_OP_CONJ:  return identity;
    case CLARION_OP_ABS:   return fabs;
    case CLARION_OP_FLOOR: return floor;
    case CLARION_OP_CEIL:  return ceil;
    case CLARION_OP_TRUNC: return trunc;
    case CLARION_OP_ROUND: return nearbyint;
    case CLARION_OP_EXP:   return exp;
    case CLARION_OP_EXPM1: return expm1;
    case CLARION_OP_LOG:   return log;
    case CLARION_OP_LOG1P: return log1p;
    case CLARION_OP_SQRT:  return sqrt;
    case CLARION_OP_SIN:   return sin;
    case CLARION_OP_COS:   return cos;
    case CLARION_OP_ASIN:  return asin;
    case CLARION_OP_ACOS:  return acos;
    case CLARION_OP_ATAN:  return atan;
    case CLARION_OP_SINH:  return sinh;
    case CLARION_OP_COSH:  return cosh;
    case CLARION_OP_TANH:  return tanh;
    case CLARION_OP_ASINH: return asinh;
    case CLARION_OP_ACOSH: return acosh;
    case CLARION_OP_ATANH: return atanh;
    case CLARION_OP_ERF:   return erf;
    case CLARION_OP_ERFC:  return erfc;
    default:               return NULL;
    }
}

/* Unlike fmax(), it keeps NaN and takes +0 over -0. */
static double greater(double a, double b)
{
    return isnan(a) || a > b || (a == b && signbit(b)) ? a : b;
}

static double truncated(clarion_dtype dtype, double a, double b)
{
    return trunc(dtype == CLARION_F32 ? (float)(a / b) : a / b);
}

/* Not floor(a / b): that quotient may round up to a whole number. */
static double floor_quotient(double a, double b)
{
    if (b == 0)
        return a / b;
    double rest = fmod(a, b);
    double whole = nearbyint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    return whole == 0 ? copysign(0, a / b) : whole;
}

static bool apply_float(clarion_op op, clarion_dtype dtype, double a, double b, number *out)
{
    double (*function)(double) = unary_function(op);
    switch (op) {
    case CLARION_OP_ADD:          out->real = a + b;                 break;
    case CLARION_OP_SUBTRACT:     out->real = a - b;                 break;
    case CLARION_OP_MULTIPLY:     out->real = a * b;                 break;
    case CLARION_OP_DIVIDE:       out->real = a / b;                 break;
    case CLARION_OP_FLOOR_DIVIDE: out->real = floor_quotient(a, b);  break;
    case CLARION_OP_TRUNCATE_DIV: out->real = truncated(dtype, a, b);break;
    case CLARION_OP_FMOD:         out->real = fmod(a, b);            break;
    case CLARION_OP_POW:          out->real = pow(a, b);             break;
    case CLARION_OP_ATAN2:        out->real = atan2(a, b);           break;
    case CLARION_OP_MAXIMUM:      out->real = greater(a, b);         break;
    case CLARION_OP_MINIMUM:      out->real = -greater(-a, -b);      break;
    case CLARION_OP_NEG:          out->real = -a;                    break;
    case CLARION_OP_IMAG:         out->real = 0;                     break;
    case CLARION_OP_EQUAL:        out->integer = a == b;             break;
    case CLARION_OP_NOT_EQUAL:    out->integer = a != b;             break;
    case CLARION_OP_LESS_THAN:    out->integer = a < b;              break;
    case CLARION_OP_LESS_EQUAL:   out->integer = a <= b;             break;
    default:
        if (!function)
            return false;
        out->real = function(a);
    }
    return true;
}

static uint64_t divide(clarion_queue *queue, clarion_op op, int64_t a, int64_t b)
{
    if (b == 0) {
        queue_defer(queue, CLARION_ERR_DIVZERO);
        return 0;
    }
    /* INT64_MIN / -1 would trap. */
    if (b == -1)
        return op == CLARION_OP_FMOD ? 0 : -(uint64_t)a;
    if (op == CLARION_OP_FMOD)
        return (uint64_t)(a % b);
    return (uint64_t)(a / b - (op == CLARION_OP_FLOOR_DIVIDE && a % b != 0 && (a < 0) != (b < 0)));
}

static uint64_t power(clarion_queue *queue, int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1) {
        if (base == 0)
            queue_defer(queue, CLARION_ERR_DIVZERO);
        return 0;
    }
    uint64_t result = 1;
    uint64_t square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square)
        if (bits & 1)
            result *= square;
    return result;
}

static uint64_t shift(const clarion_node *node, clarion_dtype dtype, int64_t a, int64_t count)
{
    int64_t width = 8 * item_size(dtype);
    bool sign_fills = node->op == CLARION_OP_SHIFT_RIGHT && node->flag && a < 0;
    if (count < 0 || count >= width)
        return sign_fills ? UINT64_MAX : 0;
    if (node->op == CLARION_OP_SHIFT_LEFT)
        return (uint64_t)a << count;
    if (sign_fills)
        return ~(~(uint64_t)a >> count);
    return ((uint64_t)a & UINT64_MAX >> (64 - width)) >> count;
}

/* Bool too. The arithmetic is unsigned, so that it wraps. */
static bool apply_integer(clarion_queue *queue, const clarion_node *node, clarion_dtype dtype,
                          int64_t a, int64_t b, number *out)
{
    uint64_t x = (uint64_t)a;
    uint64_t y = (uint64_t)b;
    uint64_t result;
    switch (node->op) {
    case CLARION_OP_ADD:          result = x + y;                           break;
    case CLARION_OP_SUBTRACT:     result = x - y;                           break;
    case CLARION_OP_MULTIPLY:     result = x * y;                           break;
    case CLARION_OP_FLOOR_DIVIDE:
    case CLARION_OP_TRUNCATE_DIV:
    case CLARION_OP_FMOD:         result = divide(queue, node->op, a, b);   break;
    case CLARION_OP_POW:          result = power(queue, a, b);              break;
    case CLARION_OP_MAXIMUM:      result = a > b ? x : y;                   break;
    case CLARION_OP_MINIMUM:      result = a < b ? x : y;                   break;
    case CLARION_OP_NEG:          result = -x;                              break;
    case CLARION_OP_ABS:          result = a < 0 ? -x : x;                  break;
    case CLARION_OP_FLOOR:
    case CLARION_OP_CEIL:
    case CLARION_OP_TRUNC:
    case CLARION_OP_ROUND:
    case CLARION_OP_REAL:
    case CLARION_OP_CONJ:         result = x;                               break;
    case CLARION_OP_IMAG:         result = 0;                               break;
    case CLARION_OP_EQUAL:        result = a == b;                          break;
    case CLARION_OP_NOT_EQUAL:    result = a != b;                          break;
    case CLARION_OP_LESS_THAN:    result = a < b;                           break;
    case CLARION_OP_LESS_EQUAL:   result = a <= b;                          break;
    case CLARION_OP_BITWISE_AND:  result = x & y;                           break;
    case CLARION_OP_BITWISE_OR:   result = x | y;                           break;
    case CLARION_OP_BITWISE_XOR:  result = x ^ y;                           break;
    case CLARION_OP_BITWISE_NOT:  result = dtype == CLARION_BOOL ? !x : ~x; break;
    case CLARION_OP_SHIFT_LEFT:
    case CLARION_OP_SHIFT_RIGHT:  result = shift(node, dtype, a, b);        break;
    default:                      return false;
    }
    out->integer = (int64_t)result;
    return true;
}

/* clang-format on */

bool apply(clarion_queue *queue, const clarion_node *node, clarion_dtype dtype,
           const number *operands, number *result)
{
    if (node->op == CLARION_OP_CAST)
        *result = convert(operands[0], dtype, node->dtype);
    else if (node->op == CLARION_OP_WHERE)
        *result = operands[0].integer ? operands[1] : operands[2];
    else if (is_float(dtype))
        return apply_float(node->op, dtype, operands[0].real, operands[1].real, result);
    else
        return apply_integer(queue, node, dtype, operands[0].integer, operands[1].integer, result);
    return true;
}
