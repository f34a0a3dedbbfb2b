/* What linear and conv2d take besides tensors: an activation, and how the weight is packed. */
#ifndef OPS_LINALG_EPILOGUE_H
#define OPS_LINALG_EPILOGUE_H

#include "dispatch/op.h"

/* linear's params, and a part of conv2d's. */
typedef struct layer_params {
    const char *activation_text;          /* From a call by name; else NULL. */
    const clarion_activation *activation; /* From a typed call, unchecked. May be NULL. */
    int64_t panel;                        /* As in <clarion/backend/linalg.h>. */
} layer_params;

#define ACTIVATION_ATTRIBUTE(params, member)                                                       \
    NAMED_ATTRIBUTE("activation", params, member, TEXT, DEFAULT("none"))

/* The activation in either form, at this release's size. Refuses an op that is no activation. */
clarion_status activation_read(const layer_params *params, clarion_activation *out);

/* For a slot. */
static inline const clarion_activation *activation_or_null(const clarion_activation *activation)
{
    return activation->op ? activation : NULL;
}

/* Run an activation as an op of its own. */
clarion_status activation_run(clarion_device *device, const clarion_activation *activation,
                              clarion_tensor *x, clarion_tensor **out);

#endif
