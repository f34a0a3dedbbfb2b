/*
 * Kahan summation for a long K. The terms of a block are added plainly, and the blocks with
 * compensation, so the error is that of one block however many there are.
 */
#include "ops/gemm/args.h"
#include "ops/gemm/operands.cl"

/*
 * Add a finished block to `total`, and return what that rounded away. The next block starts from
 * it, so the compensation takes no register of its own.
 */
INLINE vector_t kahan_add(vector_t *total, vector_t block)
{
    vector_t before = *total;
    *total = FN(op_add)(before, block);
#if IS_INTEGER
    return 0;
#else
    return fabs(*total) < REAL_INFINITY ? (before - *total) + block : (vector_t)0;
#endif
}
