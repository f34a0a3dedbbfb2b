/* The header of a .npy file: a Python dictionary that describes the data after it. */
#ifndef CLI_NPY_HEADER_H
#define CLI_NPY_HEADER_H

#include "cli/npy/type.h"
#include "core/layout.h"

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_SIZE = sizeof NPY_MAGIC - 1 };

typedef struct npy_header {
    npy_type type;
    bool fortran_order;
    shape shape;
} npy_header;

/* Parse "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }". */
clarion_status npy_header_parse(const char *text, npy_header *header, clarion_message *error);

/* That text for a row-major array in this machine's byte order. The dtype must not be bf16. */
short_text npy_header_format(clarion_dtype dtype, const shape *s);

#endif
