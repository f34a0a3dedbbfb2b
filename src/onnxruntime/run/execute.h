/* Running a plan. */
#ifndef ONNXRUNTIME_RUN_EXECUTE_H
#define ONNXRUNTIME_RUN_EXECUTE_H

#include "onnxruntime/run/plan.h"

/*
 * Queue the work that computes the context's outputs from its inputs. That work uses the context's
 * memory, so whatever the outcome, wait for it with handles_return() before the run ends. Threads
 * with their own handles may share a plan.
 */
clarion_status execute_plan(const plan *p, const handle_pair *h, OrtKernelContext *context);

#endif
