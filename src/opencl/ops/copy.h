/* What the engines that move data share with the copy. */
#ifndef OPENCL_OPS_COPY_H
#define OPENCL_OPS_COPY_H

#include "opencl/ops/slots.h"

/* The view with the dtype that moves its bits. Dtypes of one size and alignment share programs. */
clarion_view view_as_bits(const clarion_view *view);

/* opencl_copy(), for callers within the plugin. */
clarion_status copy_view(clarion_queue *queue, const clarion_view *to, const clarion_view *from,
                         clarion_message *error);

#endif
