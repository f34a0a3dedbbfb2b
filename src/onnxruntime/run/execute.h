/* Running a plan. */
#ifndef ONNXRUNTIME_RUN_EXECUTE_H
#define ONNXRUNTIME_RUN_EXECUTE_H

#include "onnxruntime/io/boundary.h"
#include "onnxruntime/run/compile_watch.h"
#include "onnxruntime/run/plan.h"

/*
 * Compute the context's outputs from its inputs. Whatever the outcome, it has waited for the
 * handles' work. Threads with their own handles may share a plan. With the option
 * dry_run, it compiles what those inputs need, and then fails.
 */
clarion_status execute_plan(const plan *p, const handle_pair *h, const memory_access *access,
                            OrtKernelContext *context, compile_watch *watch);

/* Whether the model states each input's shape, and no input's elements are needed on the host. */
bool plan_has_fixed_inputs(const plan *p);

/*
 * Compile the kernels of such a plan, up to the first shape that depends on data. It stops quietly
 * at a failure, which a run will meet again and report.
 */
void compile_plan(const plan *p, const handle_pair *h, compile_watch *watch);

#endif
