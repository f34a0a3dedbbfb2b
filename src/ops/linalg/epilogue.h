/*
 * A layer's last attribute. By name it is the text of an activation. A typed function has no text,
 * and passes FUSED_VALUES values in its place, which also say how the weight is packed.
 */
#ifndef OPS_LINALG_EPILOGUE_H
#define OPS_LINALG_EPILOGUE_H

#include "dispatch/op.h"

#define FUSED_ATTRIBUTE ATTRIBUTE("activation", TEXT, "none")

enum { FUSED_VALUES = 6 };

typedef struct fused {
    clarion_activation activation;
    int64_t panel; /* As in <clarion/backend/linalg.h>. */
} fused;

/* `activation` is a caller's, and may be NULL. */
clarion_status fused_write(const clarion_activation *activation, int64_t panel,
                           op_value values[FUSED_VALUES]);

/* Refuses an op that is no activation. */
clarion_status fused_read(const op_value *values, fused *out);

/* For a slot. */
static inline const clarion_activation *fused_activation(const fused *f)
{
    return f->activation.op ? &f->activation : NULL;
}

/* Run an activation as an op of its own. */
clarion_status activation_run(clarion_device *device, const clarion_activation *activation,
                              clarion_tensor *x, clarion_tensor **out);

#endif
