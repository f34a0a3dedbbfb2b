/*
 * For llvmpipe, which gives a work-item one allowance of rounds for all its loops. Once that is
 * spent, each loop silently ends after its first round. So the last thing that a work-item does is
 * a loop of two rounds, and if that falls short it records a fault.
 *
 * src/opencl/jit/source.c gives every kernel LOOP_WATCH_PARAMETER, and WATCH_LOOPS() at each exit.
 */
#include "lib/fault.cl"

#define FAULT_LOOP_CUT_SHORT 5

INLINE void check_loop_allowance(__global fault_record *fault)
{
    /* Launches have one dimension, but the compiler cannot know that, and unroll the loop. */
    uint rounds = get_work_dim() + 1, doubled = 1;
    for (uint i = 0; i < rounds; i++)
        doubled *= 2;
    if (doubled < 4)
        record_fault(fault, FAULT_LOOP_CUT_SHORT, 0, 0, 0);
}

#define LOOP_WATCH_PARAMETER , __global fault_record *loop_fault
#define WATCH_LOOPS() check_loop_allowance(loop_fault)
