/* The norm table. None of it is primitive. */
#ifndef CLARION_BACKEND_NORM_H
#define CLARION_BACKEND_NORM_H

#include <clarion/backend/base.h>

CLARION_BEGIN_DECLS

typedef struct clarion_norm_table {
    size_t size;
} clarion_norm_table;

CLARION_END_DECLS

#endif
