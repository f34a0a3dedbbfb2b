/*
 * Split-K, in the gpu schedule. K is cut into chunks, and a first launch sums each by itself into
 * scratch memory. A second adds those partial sums in a fixed order, and applies the epilogue.
 */
#ifndef OPENCL_OPS_GEMM_SPLIT_K_H
#define OPENCL_OPS_GEMM_SPLIT_K_H

#include "opencl/ops/gemm/gemm.h"

/*
 * The length of a chunk, for about `wanted` of them: a multiple of `step`, or else all of K. It is
 * at most `max_chunk_k` unless the partial sums would then outgrow their 32 MiB.
 */
int64_t split_k_chunk(const gemm_problem *p, int64_t wanted, int64_t step, int64_t max_chunk_k);

/* Launches a kernel that follows `p->split`, through gemm_chunk_of(). */
typedef clarion_status gemm_runner(clarion_queue *queue, const gemm_problem *p, const void *plan,
                                   clarion_message *error);

/* If K is one chunk, `run` gets `p` itself. Otherwise it gets a GEMM without an epilogue. */
clarion_status split_k_run(clarion_queue *queue, const gemm_problem *p, int64_t chunk_k,
                           gemm_runner *run, const void *plan, clarion_message *error);

#endif
