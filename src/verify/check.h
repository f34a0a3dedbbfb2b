/* Checking one case on a device against the reference. */
#ifndef VERIFY_CHECK_H
#define VERIFY_CHECK_H

#include "verify/family.h"

/* It borrows both handles. */
typedef struct verifier {
    clarion_device *device;
    clarion_device *reference;
    uint64_t cases; /* These three sum up what it has judged. */
    uint64_t elements;
    double worst;
} verifier;

/* Open the reference device with its own code for every op, whatever the environment says. */
clarion_status verify_open_reference(clarion_device **reference);

/*
 * Place the case's tensors as its plan says, run it, and judge the results. If they are wrong,
 * return false with a line that describes both the fault and the case.
 */
bool verify_case_passes(verifier *v, verify_case *c, clarion_message *failure);

/* The last step of that: compare results, wherever they came from, with the reference's. */
bool verify_results_pass(verifier *v, verify_case *c, const case_results *got,
                         clarion_message *failure);

#endif
