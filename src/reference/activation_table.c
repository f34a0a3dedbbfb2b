#include "reference/slots.h"

const clarion_activation_table reference_activation_table = {
    .size = sizeof reference_activation_table,
    .elementwise = reference_activation,
    .softmax = reference_softmax,
};
