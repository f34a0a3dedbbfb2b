/* The element type of a .npy file, from its spelling in the header's 'descr'. */
#ifndef CLI_NPY_TYPE_H
#define CLI_NPY_TYPE_H

#include "core/dtype.h"

typedef struct npy_type {
    clarion_dtype dtype;
    int64_t item_size; /* In the file. Less than the dtype's for uint16 and uint32. */
    bool is_unsigned;
    bool swapped; /* The byte order is not this machine's. */
} npy_type;

/* Parse a string that numpy.dtype() takes, such as "<f4", "<f", "float32" or "?". */
clarion_status npy_type_parse(const char *descr, npy_type *type, clarion_message *error);

/* Skip the shape of a subarray, such as "(1, 1)" or "1". Refuse it unless it has one element. */
clarion_status npy_type_skip_subarray(const char **text, clarion_message *error);

/* As NumPy writes it, in this machine's byte order. The dtype must not be bf16. */
short_text npy_type_format(clarion_dtype dtype);

#endif
