/*
 * llvmpipe lets a work-item run 65,535 loop iterations in all. After that, every loop silently
 * stops after its first iteration. So the last thing that a work-item does is a loop of two
 * iterations, and if that stops early it records a fault. Other drivers never see this file.
 */
#include "lib/fault.cl"

#define FAULT_LOOP_CUT_SHORT 5

INLINE void check_loops_still_run(__global fault_record *fault)
{
    /* This is always 2, but the compiler cannot know that, so it cannot unroll the loop. */
    uint iterations = get_work_dim() + 1, doubled = 1;
    for (uint i = 0; i < iterations; i++)
        doubled *= 2;
    if (doubled < 4)
        record_fault(fault, FAULT_LOOP_CUT_SHORT, 0, 0, 0);
}

#undef LOOP_WATCH_PARAMETER
#define LOOP_WATCH_PARAMETER , __global fault_record *loop_fault
#undef KERNEL_EXIT
#define KERNEL_EXIT check_loops_still_run(loop_fault);
