#define LINALG_FAMILIES(X) X(matmul_family) X(conv_family) X(pool_family)
