/*
 * kernel_launch() may split a long grid into several launches, each with a global offset.
 * get_global_id() counts through them all, but get_group_id(), get_num_groups() and
 * get_global_size() know only the present one.
 */

/* This work-group's number within the whole grid. Only a later launch pays for the division. */
INLINE index_t group_number(void)
{
    size_t group = get_group_id(0), size = get_local_size(0);
#ifdef __NVPTX__
    /* libclc lacks get_global_offset() for PTX. */
    size_t offset = get_global_id(0) - get_local_id(0) - group * size;
#else
    /* A compiler knows this to be uniform, and keeps what follows from it in scalar registers. */
    size_t offset = get_global_offset(0);
#endif
    return offset ? group + offset / size : group;
}
