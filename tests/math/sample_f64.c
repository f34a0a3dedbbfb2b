/* Seeded f64 inputs, against MPFR. */
#include <math.h>

#include "core/util.h"
#include "math/oracles.h"
#include "math/sweep.h"

enum { SAMPLES = 1 << 16 };

/* judge_element() sees the exact value rounded to f64, so the fractions of an ULP come from here.
 */
static finding measure(const math_function *f, clarion_device *device, double x, double got,
                       mpfr_ptr exact)
{
    double rounded = mpfr_get_d(exact, MPFR_RNDN);
    if (!isfinite(rounded) || !isfinite(got) || got == 0)
        return (finding){function_error(f, device, CLARION_F64, x, got, rounded), 0, x};

    double ulp = spacing_at(CLARION_F64, rounded);
    mpfr_sub_d(exact, exact, got, MPFR_RNDN);
    mpfr_div_d(exact, exact, ulp, MPFR_RNDN);
    double ulps = fabs(mpfr_get_d(exact, MPFR_RNDN));
    verify_bound bound = function_bound(f, CLARION_F64, x, rounded);
    return (finding){ulps / fmax(bound.ulps, bound.absolute / ulp), ulps, x};
}

clarion_status sample_f64(clarion_device *device, size_t function, finding *worst)
{
    static double x[SAMPLES], got[SAMPLES];
    const math_function *f = &math_functions[function];
    rng random = {function};
    for (int i = 0; i < SAMPLES; i++)
        x[i] = draw_input(&random, CLARION_F64);
    TRY(evaluate(device, f->expression, CLARION_F64, x, SAMPLES, got));

    MPFR_DECL_INIT(input, ORACLE_PRECISION);
    MPFR_DECL_INIT(exact, ORACLE_PRECISION);
    *worst = (finding){0};
    for (int i = 0; i < SAMPLES; i++) {
        mpfr_set_d(input, x[i], MPFR_RNDN);
        mpfr_oracles[function](exact, input);
        finding found = measure(f, device, x[i], got[i], exact);
        if (found.share > worst->share)
            *worst = found;
    }
    return CLARION_OK;
}
