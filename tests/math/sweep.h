/* The search for one function's worst error. */
#ifndef TESTS_MATH_SWEEP_H
#define TESTS_MATH_SWEEP_H

#include "math/functions.h"

typedef struct finding {
    double share; /* Of the bound. */
    double ulps;  /* What that is in ULPs. */
    double x;
} finding;

/* Judge all 2^32 inputs. With `screened`, libm is called only where it could matter. */
clarion_status sweep_f32(clarion_device *device, size_t function, bool screened, finding *worst);

clarion_status sample_f64(clarion_device *device, size_t function, finding *worst);

#endif
