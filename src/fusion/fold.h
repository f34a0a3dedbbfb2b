/* Arithmetic on host scalars alone, in i64 and f64, so that it does not lose their precision. */
#ifndef FUSION_FOLD_H
#define FUSION_FOLD_H

#include "core/scalar.h"

/* op(a, b), where a unary op ignores b. Of kind NONE if the op is left to the device. */
clarion_scalar fold_scalars(clarion_op op, clarion_scalar a, clarion_scalar b);

#endif
