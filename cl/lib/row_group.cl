/*
 * A row group: the work-items of a work-group that reduce one row together. They are its threads. A
 * work-group holds one or more row groups. In the cpu schedule a row group is one work-item.
 *
 * An earlier file defines the type group_value, and group_combine(a, b, how), which must be
 * commutative. It may also define:
 *
 *   GROUP_PARTS(EACH)   if a value is a struct: EACH(number, .member) for each of its real_t
 *   GROUP_LANES_EQUAL   1 if all lanes of a part are equal, so that threads exchange only one
 *
 * `scratch` needs a group_slot for each part and work-item.
 */
#include "lib/launch.cl"
#include "lib/sub_group.cl"

typedef struct {
    int size;    /* Threads: a power of two. */
    int spacing; /* Between its threads' item_number(): 1, or the work-group's row groups. */
    int thread;
    index_t number; /* Among all row groups of the grid. */
} row_group;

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
    int id = item_number(), row_groups = (int)get_local_size(0) >> log2_of(size);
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

INLINE group_value group_reduce(row_group rg, group_value value, int how)
{
    return value;
}

#else

#define SCRATCH_PARAMETER , __local group_slot *scratch
#define SCRATCH_ARGUMENT , scratch

#ifndef GROUP_PARTS
#define GROUP_PARTS(EACH) EACH(0, )
#endif

#if GROUP_LANES_EQUAL
typedef lane_t group_slot;
#define to_slot(part) ((part).s0)
#define shuffle_slot shuffle_lane
#else
typedef real_t group_slot;
#define to_slot(part) (part)
#define shuffle_slot shuffle_lanes
#endif
#define from_slot(slot) ((real_t)(slot))

/* Values move part by part, since a GPU copies a whole struct through memory. */
INLINE void write_slots(__local group_slot *slots, group_value value)
{
#define WRITE_PART(number, member) slots[number * (int)get_local_size(0)] = to_slot(value member);
    GROUP_PARTS(WRITE_PART)
}

/* Unless they are volatile, PoCL 7.1 repeats these reads after later barriers. */
INLINE group_value read_slots(const volatile __local group_slot *slots)
{
    group_value value;
#define READ_PART(number, member) value member = from_slot(slots[number * (int)get_local_size(0)]);
    GROUP_PARTS(READ_PART)
    return value;
}

/* A tree of radix 4, which halves the barriers. Every thread takes its last level. */
INLINE group_value reduce_in_local_memory(row_group rg, group_value value,
                                          int how SCRATCH_PARAMETER)
{
    __local group_slot *own = scratch + item_number();
    for (int left = rg.size; left > 1; left >>= 2) {
        int busy = (left + 3) >> 2, apart = busy * rg.spacing;
        if (rg.thread < left)
            write_slots(own, value);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (rg.thread < busy || busy == 1) {
            __local group_slot *first = busy == 1 ? own - rg.thread * rg.spacing : own;
            value = group_combine(read_slots(first), read_slots(first + apart), how);
            if (left > 2)
                value = group_combine(value,
                                      group_combine(read_slots(first + 2 * apart),
                                                    read_slots(first + 3 * apart), how),
                                      how);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

/*
 * All-reduce: every thread gets the reduction of the row group's values. The whole work-group must
 * call this together, with row groups of one shape.
 */
INLINE group_value group_reduce(row_group rg, group_value value, int how SCRATCH_PARAMETER)
{
#if USES_SUB_GROUPS
    /*
     * A butterfly among the threads of one sub-group. Each step leaves a pair of threads with one
     * value, so what remains is a row group of half the size and twice the spacing.
     */
    for (; rg.size > 1 && rg.spacing < shuffle_span(); rg.size >>= 1, rg.spacing <<= 1) {
        group_value other;
#define SHUFFLE_PART(number, member)                                                               \
    other member = from_slot(shuffle_slot(to_slot(value member), rg.spacing));
        GROUP_PARTS(SHUFFLE_PART)
        value = group_combine(value, other, how);
        rg.thread >>= 1;
    }
    if (rg.size == 1)
        return value;
#endif
    return reduce_in_local_memory(rg, value, how SCRATCH_ARGUMENT);
}

#endif
