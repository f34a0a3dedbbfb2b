#include "reference/backend.h"

const clarion_norm_table reference_norm_table = {
    .size = sizeof reference_norm_table,
};
