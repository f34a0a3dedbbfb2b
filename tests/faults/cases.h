/*
 * Work that reaches every engine of the OpenCL plugin, and every way of moving data. Running a
 * case asserts nothing, so it may fail, and any thread may do it.
 */
#ifndef TESTS_FAULTS_CASES_H
#define TESTS_FAULTS_CASES_H

#include "harness/support.h"

/* What an API case holds until it ends, however it ends. */
typedef struct api_state {
    clarion_device *device, *sibling;
    clarion_tensor *tensors[4];
    clarion_fence *fence;
    clarion_expression *expression;
    clarion_packed_weight *weight;
    float host[64]; /* For queued transfers, and to wrap. */
    bool is_wrong;
} api_state;

enum { MAX_CASES = 128 };

/* Either a USE_FAULTS row of the table of calls, or an API case, which checks its own results. */
typedef struct fault_case {
    const char *name;
    const call_row *row;
    const char *option; /* For the device, or NULL. */
    clarion_status (*api)(api_state *e);
} fault_case;

/* Past the last, NULL. The ops come first. */
const fault_case *fault_case_at(int index);
int fault_case_count(void);

/* A case with its inputs, and the results that it must give. */
typedef struct baseline {
    const fault_case *source;
    verify_case c;
    case_results wanted;
} baseline;

/* Open the device under test for a case. `index` is ON_CPU_SCHEDULE or ON_GPU_SCHEDULE. */
clarion_status fault_case_open(const fault_case *s, int index, clarion_device **device);

/* Run it once, and assert that the verifier passes its results. Later runs must repeat them. */
void baseline_record(baseline *r, const fault_case *s, clarion_device *device);
void baseline_end(baseline *r);

typedef enum outcome { WAS_RIGHT, WAS_WRONG, HAS_FAILED } outcome;

/* For HAS_FAILED, `failure` is the status's name and then the message. */
outcome baseline_repeat(const baseline *r, clarion_device *device, clarion_message *failure);

/* For cases.c. */
extern const fault_case api_cases[];
extern const int api_case_count;

#endif
