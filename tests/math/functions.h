/* The functions of one float whose accuracy is measured, and how a result is judged. */
#ifndef TESTS_MATH_FUNCTIONS_H
#define TESTS_MATH_FUNCTIONS_H

#include <clarion/clarion.h>

#include "verify/judge.h"
#include "verify/random.h"

/* The second operand in functions.def. Every float dtype holds it, and products with it round. */
#define OPERAND 1.875

enum { WORST_INPUT_COUNT = 3 };

typedef struct math_function {
    const char *expression; /* Of x. */
    clarion_op op;
    float worst_inputs[WORST_INPUT_COUNT];
} math_function;

extern const math_function math_functions[];
extern const size_t math_function_count;

verify_bound function_bound(const math_function *f, clarion_dtype dtype, double x, double exact);

/* The error of `got` as a share of the function's bound: it passes if that is at most 1. */
double function_error(const math_function *f, clarion_device *device, clarion_dtype dtype, double x,
                      double got, double exact);

/* A finite f32 or f64: of any size, or where the functions curve, or close to 1. */
double draw_input(rng *random, clarion_dtype dtype);

/* Run an expression of x on `count` elements. Its outputs follow one another in `results`. */
clarion_status evaluate(clarion_device *device, const char *text, clarion_dtype dtype,
                        const void *x, int64_t count, void *results);

#endif
