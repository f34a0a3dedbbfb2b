/* What cl/lib/row_group.cl needs to add up vectors. */

typedef vector_t team_value;

INLINE team_value team_combine(team_value a, team_value b, int how)
{
    return FN(op_add)(a, b);
}
