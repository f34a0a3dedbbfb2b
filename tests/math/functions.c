#include "math/functions.h"

#include <float.h>
#include <math.h>

#include "core/util.h"
#include "verify/family.h"

enum { MOST_OUTPUTS = 8 };

const math_function math_functions[] = {
#define FUNCTION(op, expression, oracle, ...) {expression, CLARION_OP_##op, {__VA_ARGS__}},
#include "math/functions.def"
};

const size_t math_function_count = COUNT_OF(math_functions);

verify_bound function_bound(const math_function *f, clarion_dtype dtype, double x, double exact)
{
    return elementwise_real_bound(f->op, dtype, x, OPERAND, exact);
}

double function_error(const math_function *f, clarion_device *device, clarion_dtype dtype, double x,
                      double got, double exact)
{
    bool denormals = dtype == CLARION_F64 ||
                     clarion_device_get_info(device)->features & CLARION_FEATURE_DENORMALS;
    if (!denormals && x != 0 && fabs(x) < FLT_MIN)
        return 0;
    verify_bound bound = function_bound(f, dtype, x, exact);
    return judge_element(clarion_scalar_float(got), clarion_scalar_float(exact), dtype, &bound,
                         denormals);
}

double draw_input(rng *random, clarion_dtype dtype)
{
    static const double widths[] = {1, 4, 16, 128, 1024};
    int precision = dtype == CLARION_F64 ? DBL_MANT_DIG : FLT_MANT_DIG;
    int range = ilogb(greatest_finite(dtype));
    double x = random_real(random, -1, 1);
    switch (random_between(random, 0, 7)) {
    case 0:
    case 1:
        x = ldexp(x, (int)random_between(random, -range - precision, range));
        break;
    case 2:
        x = ldexp(x, (int)random_between(random, -precision, 0));
        x += random_one_in(random, 2) ? 1 : -1;
        break;
    default:
        x *= RANDOM_PICK(random, widths);
    }
    return dtype == CLARION_F64 ? x : (float)x;
}

clarion_status evaluate(clarion_device *device, const char *text, clarion_dtype dtype,
                        const void *x, int64_t count, void *results)
{
    clarion_expression *expression;
    TRY(clarion_expression_parse(text, &expression));
    size_t output_count = clarion_expression_output_count(expression);
    size_t bytes = (size_t)count * clarion_dtype_size(dtype);

    clarion_tensor *input = NULL, *outputs[MOST_OUTPUTS] = {0};
    clarion_status status = clarion_tensor_from_host(device, dtype, &count, 1, x, bytes, &input);
    if (status == CLARION_OK)
        status = clarion_expression_run(device, expression, &input, 1, outputs, output_count);
    for (size_t i = 0; i < output_count; i++) {
        if (status == CLARION_OK)
            status = clarion_tensor_read(device, outputs[i], (char *)results + i * bytes, bytes);
        clarion_tensor_release(outputs[i]);
    }
    clarion_tensor_release(input);
    clarion_expression_release(expression);
    return status;
}
