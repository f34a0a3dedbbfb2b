/* nonzero_static, which is exact. */
#include "verify/family.h"

enum { MOST_ELEMENTS = 6000 };

static void draw(verify_case *c)
{
    static const int64_t spacings[] = {1, 2, 7, 500};
    shape s = draw_shape(c, 0, c->plan.layout == LAYOUT_MIXED ? MAX_RANK : 4, MOST_ELEMENTS);
    host_tensor *x = add_anything(c, c->plan.dtype, &s);
    int64_t spacing = RANDOM_PICK(&c->random, spacings);
    for (int64_t i = 0; i < x->count; i++)
        if (!random_one_in(&c->random, spacing))
            host_set(x, i, clarion_scalar_float(i % 2 ? 0.0 : -0.0));
    /* As often too small as too large. */
    case_set_int(c, "capacity", random_between(&c->random, 0, 2 * x->count / spacing + 2));
}

static const verify_family nonzero_family = {.draw = draw};

VERIFY_OP(nonzero_static, &nonzero_family);
