/* clang-format off */
#define TENSOR_FAMILIES(X) \
    X(reshape_family) X(axes_family) X(slice_family) X(assemble_family) X(indexing_family) \
    X(cumsum_family) X(creation_family) X(copy_family) X(random_family) X(dropout_family)
/* clang-format on */
