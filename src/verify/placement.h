/*
 * Where a case's tensors lie on the device: views at odd offsets, with guard elements around and
 * between their own, and outputs that may share an input's buffer.
 */
#ifndef VERIFY_PLACEMENT_H
#define VERIFY_PLACEMENT_H

#include "verify/case.h"

enum { NO_BUFFER = -1 };

typedef struct placed_tensor {
    int buffer; /* NO_BUFFER for a host scalar, an absent tensor, or an output that the op makes. */
    layout layout;
} placed_tensor;

typedef struct placed_buffer {
    host_tensor image; /* All of its elements, as they are before the call. */
    bool has_output;
    clarion_tensor *whole; /* Set by placement_upload(). */
} placed_buffer;

typedef struct placement {
    placed_tensor inputs[MAX_CASE_INPUTS];
    placed_tensor outputs[MAX_CASE_OUTPUTS];
    placed_buffer buffers[MAX_CASE_INPUTS + MAX_CASE_OUTPUTS];
    int buffer_count;
} placement;

/*
 * Draw places for the inputs, and for outputs with the dtypes and shapes of `outputs`. Where a
 * stride of zero makes an input repeat itself, the case's values change to match.
 */
void placement_draw(placement *p, verify_case *c, const host_tensor *outputs);

/* Make the buffers on the device. Call placement_release() whether or not this fails. */
clarion_status placement_upload(placement *p, clarion_device *device);
void placement_release(placement *p);

clarion_status placement_view(const placement *p, const placed_tensor *place,
                              clarion_tensor **view);

/* Whether every element that belongs to no output still has its old bytes. */
bool placement_is_intact(const placement *p, verify_case *c, clarion_device *device,
                         clarion_message *failure);

#endif
