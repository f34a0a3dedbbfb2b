/*
 * Work that is cut into independent, numbered tasks. A work-item takes a block of them in the cpu
 * schedule, and one in the gpu schedule. src/opencl/launch/tasks.c launches such kernels.
 */
#include "lib/task_range.h"

#if SCHEDULE_CPU
#define FOR_EACH_TASK(task, range)                                                                 \
    for (index_t task = get_global_id(0) * (range).block,                                          \
                 task##_end = least(task + (range).block, (range).end);                            \
         task < task##_end; task++)
#else
#define FOR_EACH_TASK(task, range)                                                                 \
    index_t task = get_global_id(0);                                                               \
    if (task < (range).end)
#endif

/* Return *number % count, and leave *number / count: the next coordinate of a task's number. */
INLINE index_t split_off(index_t *number, index_t count)
{
    index_t rest = count > 1 ? *number / count : *number;
    index_t coordinate = *number - rest * count;
    *number = rest;
    return coordinate;
}
