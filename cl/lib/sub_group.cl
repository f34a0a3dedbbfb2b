/*
 * Sub-groups, whose work-items exchange values without local memory or a barrier. The host defines
 * USES_SUB_GROUPS. Without them, each work-item counts as a sub-group of its own.
 *
 * The driver chooses their size, and which work-items form one. OpenCL promises only that all but
 * the last of a work-group have the greatest size, and that the choice is the same in each launch.
 */

/*
 * For a kernel that needs many registers. Intel's compiler for Xe2 accepts some spills to run 32
 * work-items in a thread, although the hardware's own width is 16.
 */
#if NATIVE_SUB_GROUP_SIZE
#define NATIVE_SUB_GROUPS __attribute__((intel_reqd_sub_group_size(NATIVE_SUB_GROUP_SIZE)))
#else
#define NATIVE_SUB_GROUPS
#endif

#if USES_SUB_GROUPS

#if DECLARES_SUB_GROUPS
/* Rusticl has these for every version of OpenCL C, but declares them only from 2.0 on. */
__attribute__((overloadable)) uint get_max_sub_group_size(void), get_sub_group_id(void),
    get_sub_group_local_id(void);
#endif

/* A work-item's number in its work-group, counted sub-group by sub-group. */
INLINE int item_number(void)
{
    return get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id();
}

/* A power of two. Work-items whose numbers differ only in the bits below it share a sub-group. */
INLINE int shuffle_span(void)
{
    int size = get_max_sub_group_size();
    return size & -size;
}

/* The x of the work-item whose number is this one's ^ mask, for a mask below shuffle_span(). */
INLINE lane_t shuffle_lane(lane_t x, uint mask)
{
    return sub_group_shuffle_xor(x, mask);
}

INLINE real_t shuffle_lanes(real_t x, uint mask)
{
    lane_t lanes[WIDTH];
    TO_LANES(lanes, x);
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        lanes[i] = shuffle_lane(lanes[i], mask);
    return FROM_LANES(real_t, lanes);
}

#else

INLINE int item_number(void)
{
    return get_local_id(0);
}

#endif
