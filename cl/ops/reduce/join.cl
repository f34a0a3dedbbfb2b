/*
 * Joining the f32 partial results of a task within their launch, in a binary tree.
 *
 * OpenCL 1.2 does not order one work-group's accesses for another, so nothing here relies on that:
 * a value travels inside the one atomic exchange that also says who came first. The first of two
 * siblings leaves its value and ends, and the second goes on with both. Nobody waits. The tree is
 * fixed, so the result does not depend on the order of arrival.
 */
#if JOINS_SPLITS

/* The bits of a value, inverted so that zero is free to mean an empty mailbox. */
INLINE uint to_mail(float x)
{
    return ~(x != x ? 0x7FC00000u : as_uint(x));
}

INLINE vector_t from_mail(uint mail)
{
    return (vector_t)as_float(~mail);
}

/* True for the one split that ends with the whole `result`. A task has a mailbox for each split. */
INLINE bool join_splits(volatile __global uint *mailboxes, int splits, int split, vector_t *result)
{
    NO_UNROLL
    for (int span = 1; span < splits; span *= 2) {
        int right = (split & -2 * span) + span;
        if (right >= splits)
            continue;
        uint own = to_mail((*result).s0), other = atomic_xchg(mailboxes + right, own);
        if (!other)
            return false;
        atomic_xchg(mailboxes + right, 0u);
        bool is_left = split < right;
        *result = REDUCE_OP(from_mail(is_left ? own : other), from_mail(is_left ? other : own));
    }
    return true;
}

#endif
