/* An op's parameters, as a person reads them. */
#ifndef CLI_SIGNATURE_H
#define CLI_SIGNATURE_H

#include "core/message.h"

/* "layer_norm(x, scale?, bias?; eps=1e-5, begin_axis=1) -> y, mean, variance" */
clarion_message format_signature(const clarion_op_info *op);

/* "int_list" */
const char *parameter_type_name(clarion_parameter_type type);

#endif
