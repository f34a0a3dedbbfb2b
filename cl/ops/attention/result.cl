/*
 * The online softmax, and where a row's result goes. Over any set of keys, a row has its greatest
 * score `top`, the `total` of the weights exp(score - top), and the `sums` of the weighted values.
 * The host defines VALUE_SIZE, and binds Y.
 */
#include "lib/tasks.cl"
#include "math/real/exp.cl"
#include "ops/attention/args.h"

#define VECTORS_IN(size) (((size) + WIDTH - 1) / WIDTH)
#define VALUE_VECTORS VECTORS_IN(VALUE_SIZE)

/* Of vector i in a head of `size` elements. */
INLINE int lanes_in(int size, int i)
{
    return size % WIDTH == 0 ? WIDTH : min(size - i * WIDTH, WIDTH);
}

#define OFFSET_IN(strides, b, h, r)                                                                \
    ((strides).offset + (b) * (strides).batch + (h) * (strides).head + (r) * (strides).row)

/* The offset of a group's row in q, the mask or y. It takes vectors of rows too. */
#define ROW_OFFSET(a, tensor, b, group, r)                                                         \
    OFFSET_IN((a)->tensor, b, (group) * (a)->members + (r) % (a)->members, (r) / (a)->members)

/* exp(score - top), which is 0 if both are -inf. */
INLINE vector_t weight_of(vector_t score, vector_t top)
{
    return FN(exp_nonpositive)(score - (top == -INFINITY ? 0 : top));
}

INLINE float scalar_weight_of(float score, float top)
{
    return weight_of(score, top).s0;
}

/* One vector of a row's sums, over some of its keys. */
typedef struct {
    vector_t sums;
    float top, total;
} partial;

INLINE void partial_clear(partial *p)
{
    p->sums = 0;
    p->top = -INFINITY;
    p->total = 0;
}

INLINE void partial_merge(partial *p, vector_t sums, float top, float total)
{
    float both = top > p->top ? top : p->top;
    float old_weight = scalar_weight_of(p->top, both), new_weight = scalar_weight_of(top, both);
    p->sums = p->sums * old_weight + sums * new_weight;
    p->total = p->total * old_weight + total * new_weight;
    p->top = both;
}

/* In scratch memory a split's sums are followed by one vector that starts with top and total. */
INLINE index_t partial_offset(const attention_args *a, index_t batch, index_t group, index_t row,
                              index_t split)
{
    index_t all_rows = (batch * a->groups + group) * a->queries * a->members + row;
    return (all_rows * a->splits + split) * (VALUE_VECTORS + 1);
}

/* Vector i of the row of y that starts at `y`. */
INLINE void store_normalized(__global Y_t *y, const attention_args *a, int i, vector_t sums,
                             float total)
{
    vector_t result = total == 0 ? 0 : sums * (1 / total);
    STORE_Y(y + i * WIDTH * ROW_STRIDE(a->y), a->y.element, lanes_in(VALUE_SIZE, i), result);
}
