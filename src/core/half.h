/* f16 and bf16 on the host. Narrowing rounds once, to nearest even; NaN stays NaN. */
#ifndef CORE_HALF_H
#define CORE_HALF_H

#include <stdint.h>

double f16_to_double(uint16_t bits);
double bf16_to_double(uint16_t bits);
uint16_t f16_from_double(double value);
uint16_t bf16_from_double(double value);

#endif
