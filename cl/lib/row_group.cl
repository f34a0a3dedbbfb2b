/*
 * A row group: the work-items of a work-group that reduce one row together. They are its threads. A
 * work-group holds one or more row groups. In the cpu schedule a row group is one work-item.
 *
 * An earlier file defines the type group_value, and group_combine(a, b, how). If all lanes of a
 * value are equal, it may also define a smaller type group_slot for local memory, with the macros
 * to_slot(value) and from_slot(slot). For a struct it must, and from_slot() must go member by
 * member: a GPU makes a volatile copy of a whole struct through memory.
 */
#include "lib/launch.cl"

typedef struct {
    int size;    /* Threads: a power of two. */
    int spacing; /* Between its threads' local ids: 1, or the work-group's count of row groups. */
    int thread;
    index_t number; /* Among all row groups of the grid. */
} row_group;

#ifndef to_slot
typedef group_value group_slot;
#define to_slot(value) (value)
#define from_slot(slot) (slot)
#endif

/* Of a power of two, for shifts: a GPU has no instruction for integer division. */
INLINE int log2_of(int power)
{
    return 31 - clz(power);
}

INLINE row_group join_row_group(int size, int spacing)
{
#if SCHEDULE_CPU
    return (row_group){1, 1, 0, get_global_id(0)};
#else
    int id = get_local_id(0), row_groups = (int)get_local_size(0) >> log2_of(size);
    int in_group = spacing == 1 ? id >> log2_of(size) : id & (row_groups - 1);
    int thread = (id >> log2_of(spacing)) & (size - 1);
    return (row_group){size, spacing, thread, group_number() * row_groups + in_group};
#endif
}

/* Split a row group into smaller ones of `size` threads, a power of two. Returns this thread's. */
INLINE row_group split_row_group(row_group rg, int size)
{
    return (row_group){size, rg.spacing, rg.thread & (size - 1), rg.number};
}

#if SCHEDULE_CPU
#define SCRATCH_PARAMETER
#define SCRATCH_ARGUMENT
#else
#define SCRATCH_PARAMETER , __local group_slot *scratch
#define SCRATCH_ARGUMENT , scratch
#endif

/*
 * All-reduce: every thread gets the reduction of the row group's values. The tree has radix 4,
 * which halves the barriers. The whole work-group must call this together.
 */
INLINE group_value group_reduce(row_group rg, group_value value, int how SCRATCH_PARAMETER)
{
#if !SCHEDULE_CPU
    __local group_slot *own = scratch + get_local_id(0);
    *own = to_slot(value);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int left = rg.size; left > 1; left >>= 2) {
        int busy = (left + 3) >> 2, apart = busy * rg.spacing;
        if (rg.thread < busy) {
            group_value reduced = group_combine(from_slot(own[0]), from_slot(own[apart]), how);
            if (left > 2)
                reduced = group_combine(
                    reduced,
                    group_combine(from_slot(own[2 * apart]), from_slot(own[3 * apart]), how), how);
            *own = to_slot(reduced);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    /* Unless it is volatile, PoCL 7.1 repeats this read after later barriers. */
    volatile __local group_slot *whole = own - rg.thread * rg.spacing;
    value = from_slot(*whole);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}
