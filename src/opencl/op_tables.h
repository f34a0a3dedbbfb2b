/* The op tables. */
#ifndef OPENCL_OP_TABLES_H
#define OPENCL_OP_TABLES_H

#include <clarion/backend.h>

extern const clarion_activation_table opencl_activation_table;
extern const clarion_norm_table opencl_norm_table;
extern const clarion_math_table opencl_math_table;

/* Whether they have kernels for the op. */
bool op_tables_support(clarion_op op);

#endif
