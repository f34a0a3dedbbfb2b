/*
 * What a reduction carries, in type T. The host has written evaluate(), and defined:
 *
 *   FOLD, IDENTITY   the op that joins two values, and the lane that it leaves alone
 *   COMPENSATES      it is a sum of floats or complex numbers
 *   FINDS_POSITION   it is argmax or argmin: T is i64, and RANK(x) makes that of a term_t
 *   HAS_POSITIONS    the expression gives ranks and their positions: the partial results
 *   ALONG            loop 0 is reduced, so the lanes fold in the end; if not, each is a result
 *   VALUE, POSITION  defined for each result that it stores
 */

typedef struct {
    index_t kept_from; /* Loops from 1 up to here are reduced, and the rest up to `depth` kept. */
    index_t depth;
    index_t tasks;       /* Results if ALONG, and otherwise vectors of them. */
    index_t steps;       /* Vectors that fold into one task. */
    index_t split_steps; /* Each run of this many has a partial result of its own. */
    index_t split_stride;
    index_t block;          /* Tasks for each work-item, in the cpu schedule. */
    index_t row_group_size; /* And in the gpu schedule. */
    index_t row_group_spacing;
    index_t divisor;
} work;

#if IS_COMPLEX
#define EACH_PART(function, z) FN(make)(function((z).re), function((z).im))
#define SPREAD(lane) FN(make)((real_t)(lane), (real_t)0)
#else
#define EACH_PART(function, x) function(x)
#define SPREAD(lane) ((vector_t)(lane))
#endif

typedef struct {
    vector_t value;
#if FINDS_POSITION
    i64_vector position;
#endif
} item;

INLINE item no_item(void)
{
    item none;
    none.value = SPREAD(IDENTITY);
#if FINDS_POSITION
    none.position = LONG_MAX;
#endif
    return none;
}

INLINE item combine(item a, item b)
{
#if FINDS_POSITION
    mask_t takes_b = (b.value > a.value) | ((b.value == a.value) & (b.position < a.position));
    return (item){takes_b ? b.value : a.value, takes_b ? b.position : a.position};
#else
    return (item){FOLD(a.value, b.value)};
#endif
}

INLINE item combine_lanes(item all)
{
    UNROLL
    for (int lanes = WIDTH; lanes > 1; lanes /= 2) {
        item even = {EACH_PART(EVEN_LANES, all.value)}, odd = {EACH_PART(ODD_LANES, all.value)};
#if FINDS_POSITION
        even.position = (i64_vector)(all.position.even, all.position.even);
        odd.position = (i64_vector)(all.position.odd, all.position.odd);
#endif
        all = combine(even, odd);
    }
    return all;
}

typedef item group_value;
#define group_combine(a, b, how) combine(a, b)

#if ALONG && !SCHEDULE_CPU
#if FINDS_POSITION
typedef long2 group_slot;
#define to_slot(i) ((group_slot)((i).value.s0, (i).position.s0))
#define from_slot(slot) ((item){(vector_t)((slot).s0), (vector_t)((slot).s1)})
#elif IS_COMPLEX
typedef PASTE(lane_t, 2) group_slot;
#define to_slot(i) ((group_slot)((i).value.re.s0, (i).value.im.s0))
#define from_slot(slot) ((item){FN(make)((real_t)((slot).s0), (real_t)((slot).s1))})
#else
typedef lane_t group_slot;
#define to_slot(i) ((i).value.s0)
#define from_slot(slot) ((item){(vector_t)(slot)})
#endif
#elif !SCHEDULE_CPU
typedef item group_slot;
#define to_slot(i) (i)
#if FINDS_POSITION
#define from_slot(slot) ((item){(slot).value, (slot).position})
#elif IS_COMPLEX
#define from_slot(slot) ((item){FN(make)((slot).value.re, (slot).value.im)})
#else
#define from_slot(slot) ((item){(slot).value})
#endif
#endif

/* A total takes in batches of at most BATCH items. */
#define BATCH 16

#if COMPENSATES

typedef struct {
    PART_FN(sum) parts[1 + IS_COMPLEX];
} total;

INLINE total no_total(void)
{
    total none;
    none.parts[0] = none.parts[IS_COMPLEX] = PART_FN(sum_start)();
    return none;
}

INLINE total absorb(total t, item batch)
{
#if IS_COMPLEX
    t.parts[0] = PART_FN(sum_add)(t.parts[0], batch.value.re);
    t.parts[1] = PART_FN(sum_add)(t.parts[1], batch.value.im);
#else
    t.parts[0] = FN(sum_add)(t.parts[0], batch.value);
#endif
    return t;
}

INLINE item settle(total t)
{
#if IS_COMPLEX
    return (item){FN(make)(PART_FN(sum_total)(t.parts[0]), PART_FN(sum_total)(t.parts[1]))};
#else
    return (item){FN(sum_total)(t.parts[0])};
#endif
}

#else

typedef item total;
#define no_total no_item
#define absorb combine
#define settle(t) (t)

#endif

/* One vector of the expression. `step` is its position among the reduced loops, unless ALONG. */
INLINE item take(EXPRESSION_PARAMETERS const geometry *g, cursor at, index_t vector, int lanes,
                 index_t step)
{
    item next;
#if HAS_POSITIONS
    evaluate(EXPRESSION_ARGUMENTS g, at, vector, lanes, &next.value, &next.position);
#elif FINDS_POSITION
    term_t term;
    evaluate(EXPRESSION_ARGUMENTS g, at, vector, lanes, &term);
    next.value = RANK(term);
    next.position = ALONG ? CONVERT(long, LANE_NUMBERS) + (long)vector * WIDTH : (i64_vector)step;
#else
    evaluate(EXPRESSION_ARGUMENTS g, at, vector, lanes, &next.value);
#endif
    if (ALONG && lanes < WIDTH)
        next.value = FN(op_where)(TO_BOOL(LANE_NUMBERS < lanes), next.value, SPREAD(IDENTITY));
    return next;
}

#ifdef VALUE
#define VALUE_PARAMETER __global VALUE_t *values,
#define VALUE_ARGUMENT values,
#else
#define VALUE_PARAMETER
#define VALUE_ARGUMENT
#endif

#ifdef POSITION
#define RESULT_PARAMETERS VALUE_PARAMETER __global POSITION_t *positions,
#define RESULT_ARGUMENTS VALUE_ARGUMENT positions,
#else
#define RESULT_PARAMETERS VALUE_PARAMETER
#define RESULT_ARGUMENTS VALUE_ARGUMENT
#endif

/* Store a task. Both results have the geometry of the last operand. */
INLINE void deliver(RESULT_PARAMETERS const geometry *g, const work *w, cursor at, index_t vector,
                    index_t split, item result)
{
    index_t stride = LANE_STRIDE(g, OPERANDS - 1);
    index_t place = VECTOR_OFFSET(g, at, OPERANDS - 1, vector) + split * w->split_stride;
    int lanes = ALONG ? 1 : lanes_of(g, vector);
    /* A row group folds its lanes before its threads. */
    if (ALONG && SCHEDULE_CPU)
        result = combine_lanes(result);

#if COMPENSATES
#define DIVIDED(x) ((x) / (lane_t)w->divisor)
    if (w->divisor != 1)
        result.value = EACH_PART(DIVIDED, result.value);
#endif
#ifdef VALUE
    STORE_VALUE(values + place, stride, lanes, result.value);
#endif
#ifdef POSITION
    STORE_POSITION(positions + place, stride, lanes, result.position);
#endif
}
