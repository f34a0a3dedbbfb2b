/* Shape, indexing, creation and random ops. */
#include "verify/families/tensor.h"

const verify_family *const tensor_families[] = {
    &shape_cases, &creation_cases, &indexing_cases, &cumsum_cases, &random_cases, NULL,
};

void bound_same_bits(const bound_query *query, verify_bound *bounds)
{
    for (int64_t i = 0; i < query->exact->outputs[query->output].count; i++)
        bounds[i].same_bits = true;
}

host_tensor *add_anything(verify_case *c, clarion_dtype dtype, const shape *s)
{
    host_tensor *t = case_add_input(c, dtype, s);
    fill_anything(c, t);
    return t;
}
