/* Running a case, by name. Each function returns false, and says why, if the call fails. */
#ifndef VERIFY_RUN_H
#define VERIFY_RUN_H

#include "verify/placement.h"

/* Its memory belongs to the case. */
typedef struct case_results {
    host_tensor outputs[MAX_CASE_OUTPUTS];
    clarion_status deferred; /* What the wait after the call reported. */
} case_results;

/* Find the outputs' dtypes and shapes, and leave their data NULL. */
bool case_infer(verify_case *c, case_results *results, clarion_message *failure);

/* Run on fresh row-major tensors. */
bool case_run(verify_case *c, clarion_device *device, case_results *results,
              clarion_message *failure);

/*
 * The same, but into outputs that are created first. Without them a view op would return
 * libclarion's view, and never reach the backend.
 */
bool case_run_on_reference(verify_case *c, clarion_device *reference, case_results *results,
                           clarion_message *failure);

/* Run on tensors placed as `p` says. It also fails if anything but the outputs changes. */
bool case_run_placed(verify_case *c, clarion_device *device, placement *p, case_results *results,
                     clarion_message *failure);

#endif
