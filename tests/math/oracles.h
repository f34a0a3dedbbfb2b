/* The definitions of functions.def, in its order. They share no formula with the kernels. */
#ifndef TESTS_MATH_ORACLES_H
#define TESTS_MATH_ORACLES_H

#include <mpfr.h>

enum { ORACLE_PRECISION = 160 };

typedef double libm_oracle(double x);
typedef void mpfr_oracle(mpfr_ptr result, mpfr_srcptr x); /* For finite x; `result` is not x. */

extern libm_oracle *const libm_oracles[];
extern mpfr_oracle *const mpfr_oracles[];

#endif
