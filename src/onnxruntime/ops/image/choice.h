/* The modes of the image operators, which Clarion's ops call by ONNX's names. */
#ifndef ONNXRUNTIME_OPS_IMAGE_CHOICE_H
#define ONNXRUNTIME_OPS_IMAGE_CHOICE_H

#include "onnxruntime/ops/context.h"

/* The value of `op`'s attribute `choice` that the node's attribute names: 0 if absent, or -1. */
int read_choice(const node *n, const char *name, clarion_op op, const char *choice);

/* The node's `mode` as a clarion_interpolation, or -1. */
int read_interpolation(const node *n, const char *preset);

#endif
