#define NORM_FAMILIES(X) X(norm_family) X(norm_inference_family) X(bn_step_family) X(optimizer_family)
