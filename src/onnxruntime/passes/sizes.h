/*
 * Symbolic shape inference: the sizes of each value, and the elements of shape arithmetic, in terms
 * of the sizes of the partition's inputs. Only ranks are taken from the model's annotations, whose
 * sizes may be stale, and whose names for sizes nothing enforces.
 *
 * The facts hold in every run that succeeds.
 */
#ifndef ONNXRUNTIME_PASSES_SIZES_H
#define ONNXRUNTIME_PASSES_SIZES_H

#include "onnxruntime/graph/graph.h"

/* A number that only a run can tell. It is not negative. */
typedef struct symbol symbol;

/* A constant; or a symbol times a positive factor. */
typedef struct term {
    int64_t factor;
    const symbol *symbol;
} term;

typedef struct terms {
    bool is_known;
    size_t count;
    term at[MAX_RANK];
} terms;

/* Empty when zeroed. */
typedef struct size_facts {
    arena arena;
    terms *shapes, *elements; /* By the values' indices. */
    bool ran_out_of_memory;
} size_facts;

/* Whatever the outcome, clear the facts afterwards. */
clarion_status infer_sizes(const graph *g, size_facts *facts);
void size_facts_clear(size_facts *facts);

/* Fold and share the arithmetic on shapes, in a graph that is pruned and stays so. */
clarion_status fold_shapes(graph *g, size_facts *facts);

/* Both are unknown for NULL. Only integers and bools of rank 0 or 1 can have known elements. */
const terms *known_shape(const size_facts *facts, const value *v);
const terms *known_elements(const size_facts *facts, const value *v);

/* The size of the last axis if it is a constant; otherwise -1. */
int64_t known_last_size(const size_facts *facts, const value *v);

/* The constants in the attribute `name`, or else in the input `k`. None if both are absent. */
terms known_integers(const size_facts *facts, const node *n, size_t k, const char *name);

static inline term constant_term(int64_t number)
{
    return (term){.factor = number};
}

static inline bool term_equal(term a, term b)
{
    return a.factor == b.factor && a.symbol == b.symbol;
}

/* Both are false for a list that is unknown. */
bool terms_equal(const terms *a, const terms *b);
bool terms_are_constant(const terms *list);

/* False if `axis`, which may count from the end, is not among those of the shape. */
bool resolve_axis(const terms *of, int64_t axis, size_t *resolved);

/* What a Slice takes along one axis, before it is clamped to the size. */
typedef struct slice_range {
    bool is_known; /* And its step is 1. */
    int64_t start, end;
} slice_range;

/* Fill in a range for each axis of the input. Returns the sliced axes as bits; all if unknown. */
unsigned known_slice(const size_facts *facts, const node *n, slice_range ranges[MAX_RANK]);

/* A known range as offsets into an axis of this size. */
slice_range clamp_range(slice_range range, int64_t size);

#endif
