/*
 * A team: the work-items of a group that share one fold. It is one work-item in the cpu schedule.
 * An earlier file defines the type team_value, and team_combine(a, b, how). If all lanes of a value
 * are equal, it may also define a smaller type team_slot for local memory, with the macros
 * to_slot(value) and from_slot(slot). For a struct it must, and from_slot() must go member by
 * member: a volatile copy of a whole struct passes through a GPU's memory.
 */
#include "lib/launch.cl"

typedef struct {
    int size;    /* A power of two. */
    int spacing; /* Between the local ids of its members: 1, or the number of teams in the group. */
    int member;
    index_t number; /* Among all teams of the grid. */
} team;

#ifndef to_slot
typedef team_value team_slot;
#define to_slot(value) (value)
#define from_slot(slot) (slot)
#endif

/* Of a power of two. A GPU has no instruction that divides. */
INLINE int exponent_of(int power)
{
    return 31 - clz(power);
}

INLINE team join_team(int size, int spacing)
{
#if SCHEDULE_CPU
    return (team){1, 1, 0, get_global_id(0)};
#else
    int id = get_local_id(0), teams = (int)get_local_size(0) >> exponent_of(size);
    int in_group = spacing == 1 ? id >> exponent_of(size) : id & (teams - 1);
    int member = (id >> exponent_of(spacing)) & (size - 1);
    return (team){size, spacing, member, group_number() * teams + in_group};
#endif
}

/* The run of `size` members, a power of two, that this one is in. */
INLINE team part_of_team(team t, int size)
{
    return (team){size, t.spacing, t.member & (size - 1), t.number};
}

#if SCHEDULE_CPU
#define SCRATCH_PARAMETER
#define SCRATCH_ARGUMENT
#else
#define SCRATCH_PARAMETER , __local team_slot *scratch
#define SCRATCH_ARGUMENT , scratch
#endif

/*
 * Give every member the fold of their values, four at a time so that the barriers are few. The
 * whole group must call this together.
 */
INLINE team_value team_fold(team t, team_value value, int how SCRATCH_PARAMETER)
{
#if !SCHEDULE_CPU
    __local team_slot *own = scratch + get_local_id(0);
    *own = to_slot(value);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int left = t.size; left > 1; left >>= 2) {
        int busy = (left + 3) >> 2, apart = busy * t.spacing;
        if (t.member < busy) {
            team_value folded = team_combine(from_slot(own[0]), from_slot(own[apart]), how);
            if (left > 2)
                folded = team_combine(
                    folded, team_combine(from_slot(own[2 * apart]), from_slot(own[3 * apart]), how),
                    how);
            *own = to_slot(folded);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    /* Unless it is volatile, PoCL 7.1 repeats this read after later barriers. */
    volatile __local team_slot *whole = own - t.member * t.spacing;
    value = from_slot(*whole);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}
