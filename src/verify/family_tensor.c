/* Shape, indexing, creation and random ops. */
#include "verify/family.h"

const verify_family *const tensor_families[] = {NULL};
