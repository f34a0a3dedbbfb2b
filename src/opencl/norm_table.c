#include "opencl/slots.h"

const clarion_norm_table opencl_norm_table = {.size = sizeof opencl_norm_table};

bool norm_table_supports(clarion_op op)
{
    (void)op;
    return false;
}
