/* Products by CLBlast, where it is wanted, able, and has proved right on the device. */
#ifndef OPENCL_LINALG_CLBLAST_H
#define OPENCL_LINALG_CLBLAST_H

#include "opencl/linalg/product.h"

/* Whether it queued the simplified product. If not, it may have written to the output. */
bool clblast_multiply(clarion_queue *queue, const product *p);

#endif
