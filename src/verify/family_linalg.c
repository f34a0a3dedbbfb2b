/* Matrix products, convolution and pooling. */
#include "verify/family.h"

const verify_family *const linalg_families[] = {NULL};
