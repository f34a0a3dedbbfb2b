/* Shape ops. Their cases test libclarion's view arithmetic, and a device's copy. */
#include "verify/family.h"

enum { MOST_ELEMENTS = 3000, MOST_PARTS = 4 };

static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    /* Its result depends on how the input lies in its buffer. */
    if (plan->op->id == CLARION_OP_AS_STRIDED && plan->layout != LAYOUT_DENSE)
        return VERIFY_NEVER;
    /* They share their programs only if they share the quick dtype too. */
    verify_plan shared = *plan;
    shared.op = clarion_op_describe(CLARION_OP_RESHAPE);
    return standard_depth(&shared, pass);
}

static shape add_x(verify_case *c, size_t min_rank, size_t max_rank, int64_t most)
{
    shape s = draw_shape(c, min_rank, max_rank, most);
    add_anything(c, c->plan.dtype, &s);
    return s;
}

/* An axis, written from either end. */
static int64_t either_way(verify_case *c, size_t axis, size_t rank)
{
    return (int64_t)axis - (random_one_in(&c->random, 2) ? (int64_t)rank : 0);
}

static void draw_permutation(verify_case *c, size_t *order, size_t rank)
{
    for (size_t i = 0; i < rank; i++) {
        size_t other = (size_t)random_between(&c->random, 0, (int64_t)i);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

/* Distribute the prime factors of the element count over the new axes. */
static void draw_reshape(verify_case *c)
{
    shape old = add_x(c, 0, MAX_RANK, MOST_ELEMENTS);
    int64_t left = shape_count(&old);
    int64_t last = random_between(&c->random, 0, 4);
    int64_t sizes[] = {left > 0, 1, 1, 1, 1};
    for (int64_t factor = 2; left > 1; factor++)
        for (; left % factor == 0; left /= factor)
            sizes[random_between(&c->random, 0, last)] *= factor;
    if (left > 0 && random_one_in(&c->random, 2))
        sizes[random_between(&c->random, 0, last)] = -1;
    case_set_list(c, "shape", sizes, (size_t)last + 1);
}

static void draw_flatten(verify_case *c)
{
    size_t rank = (size_t)max_i64((int64_t)add_x(c, 0, MAX_RANK, MOST_ELEMENTS).rank, 1);
    int64_t start = random_between(&c->random, 0, (int64_t)rank - 1);
    int64_t stop = random_between(&c->random, start, (int64_t)rank - 1);
    case_set_int(c, "start", either_way(c, (size_t)start, rank));
    case_set_int(c, "stop", either_way(c, (size_t)stop, rank));
}

static void draw_squeezing(verify_case *c)
{
    size_t rank = add_x(c, 0, MAX_RANK - MOST_PARTS, MOST_ELEMENTS).rank;
    int64_t axes[MOST_PARTS];
    size_t count = (size_t)random_between(&c->random, 0, MOST_PARTS);
    for (size_t i = 0; i < count; i++)
        axes[i] = draw_axis(c, c->plan.op->id == CLARION_OP_UNSQUEEZE ? rank + i + 1 : rank);
    case_set_list(c, "axes", axes, count);
}

static void draw_expand(verify_case *c)
{
    shape to = draw_shape(c, 0, MAX_RANK, MOST_ELEMENTS);
    shape from = draw_broadcast_shape(c, &to);
    add_anything(c, c->plan.dtype, &from);
    if (from.rank > 0 && random_one_in(&c->random, 3))
        to.sizes[to.rank - 1] = -1;
    case_set_list(c, "shape", to.sizes, to.rank);
}

static void draw_transpose(verify_case *c)
{
    size_t rank = add_x(c, 0, MAX_RANK, 4 * (int64_t)MOST_ELEMENTS).rank;
    size_t order[MAX_RANK];
    int64_t perm[MAX_RANK];
    draw_permutation(c, order, rank);
    for (size_t i = 0; i < rank; i++)
        perm[i] = either_way(c, order[i], rank);
    case_set_list(c, "perm", perm, rank);
}

static void draw_reverse_axes(verify_case *c)
{
    add_x(c, 0, MAX_RANK, MOST_ELEMENTS);
}

/* Large enough for whole tiles. */
static void draw_matrices(verify_case *c)
{
    shape s = draw_shape(c, 0, 2, 4);
    s.sizes[s.rank++] = random_between(&c->random, 1, 70);
    s.sizes[s.rank++] = random_between(&c->random, 1, 70);
    add_anything(c, c->plan.dtype, &s);
}

static void draw_meshgrid(verify_case *c)
{
    for (int64_t left = random_between(&c->random, 1, 3); left > 0; left--)
        add_x(c, 0, 1, 20);
}

static void draw_slice(verify_case *c)
{
    static const int64_t usual_steps[] = {1, 1, 1, -1, 2, -2, 3, INT64_MAX, INT64_MIN};
    shape s = add_x(c, 0, MAX_RANK, MOST_ELEMENTS);
    size_t count = (size_t)random_between(&c->random, 0, min_i64((int64_t)s.rank, MOST_PARTS));
    size_t order[MAX_RANK];
    int64_t axes[MOST_PARTS], starts[MOST_PARTS], ends[MOST_PARTS], steps[MOST_PARTS];
    bool uses_defaults = random_one_in(&c->random, 4); /* The leading axes, and steps of 1. */
    draw_permutation(c, order, s.rank);
    for (size_t i = 0; i < count; i++) {
        order[i] = uses_defaults ? i : order[i];
        int64_t limit = s.sizes[order[i]] + 1;
        axes[i] = either_way(c, order[i], s.rank);
        steps[i] = uses_defaults ? 1 : RANDOM_PICK(&c->random, usual_steps);
        starts[i] = random_between(&c->random, -limit, limit);
        ends[i] = steps[i] < 0 ? INT64_MIN : INT64_MAX;
        if (random_one_in(&c->random, 3))
            ends[i] = random_between(&c->random, -limit, limit);
    }
    case_set_list(c, "axes", axes, uses_defaults ? 0 : count);
    case_set_list(c, "starts", starts, count);
    case_set_list(c, "ends", ends, count);
    case_set_list(c, "steps", steps, uses_defaults ? 0 : count);
}

static void draw_as_strided(verify_case *c)
{
    layout l = {.shape = draw_filled_shape(c, 0, 4, MOST_ELEMENTS)};
    extent span = {0};
    for (size_t axis = 0; axis < l.shape.rank; axis++)
        l.strides[axis] = random_between(&c->random, 0, 9);
    layout_extent(&l, &span);
    add_anything(c, c->plan.dtype, &(shape){1, {span.count}});
    case_set_list(c, "shape", l.shape.sizes, l.shape.rank);
    case_set_list(c, "strides", l.strides, l.shape.rank);
}

static void draw_item(verify_case *c)
{
    shape s = draw_filled_shape(c, 0, MAX_RANK, MOST_ELEMENTS);
    add_anything(c, c->plan.dtype, &s);
    if (random_one_in(&c->random, 2))
        s = (shape){1, {shape_count(&s)}};
    for (size_t axis = 0; axis < s.rank; axis++)
        s.sizes[axis] = random_between(&c->random, -s.sizes[axis], s.sizes[axis] - 1);
    case_set_list(c, "indices", s.sizes, s.rank);
}

static void draw_tile(verify_case *c)
{
    add_x(c, 0, MAX_RANK, 200);
    shape repeats = draw_shape(c, 0, MAX_RANK, 30);
    case_set_list(c, "repeats", repeats.sizes, repeats.rank);
}

static void draw_join(verify_case *c)
{
    bool is_stack = c->plan.op->id == CLARION_OP_STACK;
    shape s = add_x(c, !is_stack, MAX_RANK - 1, MOST_ELEMENTS / MOST_PARTS);
    size_t axis = (size_t)random_between(&c->random, 0, (int64_t)(s.rank + is_stack) - 1);
    case_set_int(c, "axis", either_way(c, axis, s.rank + is_stack));
    for (int64_t left = random_between(&c->random, 0, MOST_PARTS - 1); left > 0; left--) {
        if (!is_stack)
            s.sizes[axis] = random_between(&c->random, 0, s.sizes[axis] + 1);
        add_anything(c, c->plan.dtype, &s);
    }
}

static void draw_pad(verify_case *c)
{
    shape s = add_x(c, 0, MOST_PARTS, 500);
    int64_t before[MOST_PARTS], after[MOST_PARTS];
    for (size_t axis = 0; axis < s.rank; axis++) {
        int64_t fewest = -min_i64(s.sizes[axis] / 2, 1);
        before[axis] = random_between(&c->random, fewest, 2);
        after[axis] = random_between(&c->random, fewest, 2);
    }
    case_set_list(c, "before", before, s.rank);
    case_set_list(c, "after", after, s.rank);
    case_set_real(c, "value", random_real(&c->random, -300, 300));
}

#define SHAPE_OP(name, drawer)                                                                     \
    VERIFY_OP(name,                                                                                \
              &(const verify_family){.depth = depth, .draw = (drawer), .bound = bound_same_bits})

SHAPE_OP(reshape, draw_reshape);
SHAPE_OP(flatten, draw_flatten);
SHAPE_OP(squeeze, draw_squeezing);
SHAPE_OP(unsqueeze, draw_squeezing);
SHAPE_OP(expand, draw_expand);
SHAPE_OP(transpose, draw_transpose);
SHAPE_OP(reverse_axes, draw_reverse_axes);
SHAPE_OP(matrix_transpose, draw_matrices);
SHAPE_OP(meshgrid, draw_meshgrid);
SHAPE_OP(slice, draw_slice);
SHAPE_OP(as_strided, draw_as_strided);
SHAPE_OP(item, draw_item);
SHAPE_OP(tile, draw_tile);
SHAPE_OP(concat, draw_join);
SHAPE_OP(stack, draw_join);
SHAPE_OP(pad, draw_pad);
