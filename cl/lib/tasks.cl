/*
 * Work that is cut into independent, numbered units. A work-item takes a block of them in the cpu
 * schedule, and one in the gpu schedule. src/opencl/launch/tasks.c launches such kernels.
 */

/* A kernel's last argument. */
typedef struct {
    index_t end; /* The number of units. */
    index_t block;
} unit_range;

#if SCHEDULE_CPU
#define FOR_EACH_UNIT(unit, range)                                                                 \
    for (index_t unit = get_global_id(0) * (range).block,                                          \
                 unit##_end = least(unit + (range).block, (range).end);                            \
         unit < unit##_end; unit++)
#else
#define FOR_EACH_UNIT(unit, range)                                                                 \
    index_t unit = get_global_id(0);                                                               \
    if (unit < (range).end)
#endif

/* Take the fastest-changing coordinate, which has `count` values, out of a unit's number. */
INLINE index_t split_off(index_t *number, index_t count)
{
    index_t rest = count > 1 ? *number / count : *number;
    index_t coordinate = *number - rest * count;
    *number = rest;
    return coordinate;
}
