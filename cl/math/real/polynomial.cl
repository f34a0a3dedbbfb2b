/*
 * Polynomials, by Horner's rule. Coefficients are lists of literals, lowest power first, and never
 * arrays: each __constant variable counts against CL_DEVICE_MAX_CONSTANT_ARGS, which may be 4.
 */
#include "math/real/base.cl"

#ifndef POLYNOMIAL
/* `terms` is a macro that expands to `count` coefficients. */
#define POLYNOMIAL(count, x, terms) HORNER_##count(x, terms)

#define HORNER_2(x, a, b) FN(mul_add)((real_t)(b), x, (real_t)(a))
#define HORNER_3(x, a, b, c) HORNER_2(x, a, HORNER_2(x, b, c))
#define HORNER_4(x, a, b, c, d) HORNER_2(x, a, HORNER_3(x, b, c, d))
#define HORNER_5(x, a, b, c, d, e) HORNER_2(x, a, HORNER_4(x, b, c, d, e))
#define HORNER_6(x, a, b, c, d, e, f) HORNER_2(x, a, HORNER_5(x, b, c, d, e, f))
#define HORNER_7(x, a, b, c, d, e, f, g) HORNER_2(x, a, HORNER_6(x, b, c, d, e, f, g))
#define HORNER_8(x, a, b, c, d, e, f, g, h) HORNER_2(x, a, HORNER_7(x, b, c, d, e, f, g, h))
#define HORNER_9(x, a, b, c, d, e, f, g, h, i) HORNER_2(x, a, HORNER_8(x, b, c, d, e, f, g, h, i))
#define HORNER_10(x, a, b, c, d, e, f, g, h, i, j)                                                 \
    HORNER_2(x, a, HORNER_9(x, b, c, d, e, f, g, h, i, j))
#define HORNER_11(x, a, b, c, d, e, f, g, h, i, j, k)                                              \
    HORNER_2(x, a, HORNER_10(x, b, c, d, e, f, g, h, i, j, k))
#define HORNER_12(x, a, b, c, d, e, f, g, h, i, j, k, l)                                           \
    HORNER_2(x, a, HORNER_11(x, b, c, d, e, f, g, h, i, j, k, l))
#endif
