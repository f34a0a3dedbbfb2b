#include "reference/norm_slots.h"

const clarion_norm_table reference_norm_table = {
    .size = sizeof reference_norm_table,
    .normalize = reference_normalize,
    .step = reference_step,
};
