/* What cl/lib/row_group.cl needs to add up vectors. */

typedef vector_t group_value;

INLINE group_value group_combine(group_value a, group_value b, int how)
{
    return FN(op_add)(a, b);
}
