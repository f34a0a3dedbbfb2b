/* Dense, row-major arrays in host memory. */
#ifndef CLI_ARRAY_H
#define CLI_ARRAY_H

#include "core/layout.h"
#include "core/scalar.h"

/* All zeros is an array that holds nothing, and may be freed. */
typedef struct host_array {
    clarion_dtype dtype;
    shape shape;
    unsigned char *data;
} host_array;

/* The contents are unspecified. The shape must have passed shape_check(). */
clarion_status array_create(clarion_dtype dtype, const shape *s, host_array *array,
                            clarion_message *error);

void array_free(host_array *array);

size_t array_bytes(const host_array *array);

/* Elements by their row-major position. A store converts as clarion_cast() does. */
clarion_scalar array_get(const host_array *array, int64_t position);
void array_set(host_array *array, int64_t position, clarion_scalar value);

/* A float dtype may round. Bool and the integers must be exact, and only a complex holds one. */
bool dtype_holds(clarion_dtype dtype, clarion_scalar value);

/* Refuses an element that the dtype does not hold. A failure leaves the array as it was. */
clarion_status array_convert(host_array *array, clarion_dtype dtype, clarion_message *error);

#endif
