/*
 * Appending to the caches ahead of a tile kernel, in both schedules. A new row is ROW_TASKS tasks,
 * which take its vectors in turn.
 */
#include "ops/attention/operands.cl"

__kernel void attention_append(ATTENTION_PARAMETERS, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t number = task / ROW_TASKS, query = split_off(&number, args.queries);
        head_group g;
        OPEN_GROUP(g, number);
        append_row(&g, &args, query, task % ROW_TASKS, ROW_TASKS);
    }
    KERNEL_EXIT
}
