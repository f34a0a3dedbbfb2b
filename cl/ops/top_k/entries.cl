/* What the top-k kernels share. args.h explains the terms. */
#include "lib/tasks.cl"
#include "math/rank.cl"
#include "ops/top_k/args.h"

/* Positions are complemented, so that the greater entry is the better. */
#if PACKS_ENTRIES

typedef long entry;
#define NO_ENTRY LONG_MIN

INLINE entry entry_of(long rank, index_t position)
{
    return as_long((ulong)rank << 32 | ~(uint)position);
}

INLINE index_t position_of(entry e)
{
    return ~(uint)e;
}

INLINE long rank_of(entry e)
{
    return e >> 32;
}

INLINE bool precedes(entry a, entry b)
{
    return a > b;
}

#else

typedef long2 entry;
#define NO_ENTRY ((long2)LONG_MIN)

INLINE entry entry_of(long rank, index_t position)
{
    return (long2)(rank, ~position);
}

INLINE index_t position_of(entry e)
{
    return ~e.y;
}

INLINE long rank_of(entry e)
{
    return e.x;
}

INLINE bool precedes(entry a, entry b)
{
    return a.x > b.x || (a.x == b.x && a.y > b.y);
}

#endif

typedef struct {
    const __global X_t *x;
    const __global entry *old_entries;
    __global entry *entries;
    __global X_t *values;
    __global long *indices;
    const geometry *g;
    const top_k_args *args;
} operands;

#define TOP_K_PARAMETERS                                                                           \
    const __global X_t *x, const __global entry *old_entries, __global entry *entries,             \
        __global X_t *values, __global long *indices, geometry g, top_k_args args
#define TOP_K_ARGUMENTS                                                                            \
    {                                                                                              \
        x, old_entries, entries, values, indices, &g, &args                                        \
    }

/* One of the lists that this launch makes. */
typedef struct {
    index_t row, number; /* The second counts within the row. */
    cursor at;           /* The start of the row. */
} list;

INLINE list find_list(const operands *o, index_t among_all)
{
    list l;
    l.row = among_all;
    l.number = split_off(&l.row, o->args->lists);
    l.at = cursor_advance(o->g, cursor_origin(o->g), l.row, 1, o->args->depth);
    return l;
}

#define ELEMENT_OFFSET(o, l, operand, i) ((l).at.of[operand] + (i)*LANE_STRIDE((o)->g, operand))

/* NaN is the greatest in either direction, and so not as in argmin. */
INLINE i64_vector read_ranks(const operands *o, list l, index_t position, int lanes)
{
    vector_t x =
        LOAD_X(o->x + ELEMENT_OFFSET(o, l, TOP_K_X, position), LANE_STRIDE(o->g, TOP_K_X), lanes);
    i64_vector ranks = FN(rank)(x, true);
    return o->args->largest ? ranks : ~ranks;
}

/* Values are copied from x, so that they keep their bits. */
INLINE void write_entry(const operands *o, list l, index_t i, entry e)
{
    if (o->args->lists > 1) {
        o->entries[(l.row * o->args->lists + l.number) * o->args->length + i] = e;
        return;
    }
    index_t position = position_of(e);
    o->values[ELEMENT_OFFSET(o, l, TOP_K_VALUES, i)] =
        o->x[ELEMENT_OFFSET(o, l, TOP_K_X, position)];
    o->indices[ELEMENT_OFFSET(o, l, TOP_K_INDICES, i)] = position;
}
