/* What the threads of dynamic.cl reduce together, for lib/row_group.cl. */
#include "math/real/base.cl"

typedef real_t group_value;

INLINE group_value group_combine(group_value a, group_value b, int how)
{
    return FN(at_least)(a, b);
}
