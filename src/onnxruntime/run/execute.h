/* Running a plan. */
#ifndef ONNXRUNTIME_RUN_EXECUTE_H
#define ONNXRUNTIME_RUN_EXECUTE_H

#include "onnxruntime/io/boundary.h"
#include "onnxruntime/run/plan.h"

/*
 * Compute the context's outputs from its inputs. Whatever the outcome, it has waited for the
 * handles' work. Threads with their own handles may share a plan.
 */
clarion_status execute_plan(const plan *p, const handle_pair *h, const memory_access *access,
                            OrtKernelContext *context);

#endif
