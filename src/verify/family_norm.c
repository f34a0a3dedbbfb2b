/* Norms and fused training steps. */
#include "verify/family.h"

const verify_family *const norm_families[] = {NULL};
