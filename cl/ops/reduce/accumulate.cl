/*
 * A reduction's accumulator, in type T. The host has written evaluate(), and defined:
 *
 *   REDUCE_OP, IDENTITY  the op that combines two values, and its identity element
 *   USES_KAHAN           it is a sum of floats or complex numbers
 *   FINDS_POSITION       it is argmax or argmin: T is i64, the key that RANK(x) makes of a term_t
 *   HAS_POSITIONS        the input is partial results: keys, and their positions
 *   INNER_AXIS           loop 0 is reduced, so the lanes are too; otherwise each lane is a result
 *   JOINS_SPLITS         partial results can meet within the launch: see join.cl
 *   VALUE, POSITION      defined for each result that it stores
 */
#include "ops/reduce/args.h"
#include "ops/reduce/join.cl"

#if IS_COMPLEX
#define EACH_PART(function, z) FN(make)(function((z).re), function((z).im))
#define SPLAT(lane) FN(make)((real_t)(lane), (real_t)0)
#else
#define EACH_PART(function, x) function(x)
#define SPLAT(lane) ((vector_t)(lane))
#endif

typedef struct {
    vector_t value;
#if FINDS_POSITION
    i64_vector position;
#endif
} reduce_acc;

INLINE reduce_acc acc_identity(void)
{
    reduce_acc none;
    none.value = SPLAT(IDENTITY);
#if FINDS_POSITION
    none.position = LONG_MAX;
#endif
    return none;
}

INLINE reduce_acc acc_combine(reduce_acc a, reduce_acc b)
{
#if FINDS_POSITION
    mask_t takes_b = (b.value > a.value) | ((b.value == a.value) & (b.position < a.position));
    return (reduce_acc){takes_b ? b.value : a.value, takes_b ? b.position : a.position};
#else
    return (reduce_acc){REDUCE_OP(a.value, b.value)};
#endif
}

INLINE reduce_acc acc_reduce_lanes(reduce_acc all)
{
    UNROLL
    for (int lanes = 1; lanes < WIDTH; lanes *= 2) {
        reduce_acc even = {EACH_PART(EVEN_LANES, all.value)},
                   odd = {EACH_PART(ODD_LANES, all.value)};
#if FINDS_POSITION
        even.position = (i64_vector)(all.position.even, all.position.even);
        odd.position = (i64_vector)(all.position.odd, all.position.odd);
#endif
        all = acc_combine(even, odd);
    }
    return all;
}

typedef reduce_acc group_value;
#define group_combine(a, b, how) acc_combine(a, b)
#define GROUP_LANES_EQUAL INNER_AXIS
#if FINDS_POSITION
#define GROUP_PARTS(EACH) EACH(0, .value) EACH(1, .position)
#elif IS_COMPLEX
#define GROUP_PARTS(EACH) EACH(0, .value.re) EACH(1, .value.im)
#else
#define GROUP_PARTS(EACH) EACH(0, .value)
#endif

/* Up to BATCH vectors are combined plainly, and then join the total, which may be a Kahan sum. */
#define BATCH 16

#if USES_KAHAN

typedef struct {
    PART_FN(kahan) parts[1 + IS_COMPLEX];
} reduce_total;

INLINE reduce_total total_start(void)
{
    reduce_total none;
    none.parts[0] = none.parts[IS_COMPLEX] = PART_FN(kahan_start)();
    return none;
}

INLINE reduce_total total_add(reduce_total t, reduce_acc batch)
{
#if IS_COMPLEX
    t.parts[0] = PART_FN(kahan_add)(t.parts[0], batch.value.re);
    t.parts[1] = PART_FN(kahan_add)(t.parts[1], batch.value.im);
#else
    t.parts[0] = FN(kahan_add)(t.parts[0], batch.value);
#endif
    return t;
}

INLINE reduce_acc total_finish(reduce_total t)
{
#if IS_COMPLEX
    return (reduce_acc){
        FN(make)(PART_FN(kahan_total)(t.parts[0]), PART_FN(kahan_total)(t.parts[1]))};
#else
    return (reduce_acc){FN(kahan_total)(t.parts[0])};
#endif
}

#else

typedef reduce_acc reduce_total;
#define total_start acc_identity
#define total_add acc_combine
#define total_finish(t) (t)

#endif

/* Evaluate one vector. Unless INNER_AXIS, `index` is its flat index in the reduced loops. */
INLINE reduce_acc reduce_load(EXPRESSION_PARAMETERS const geometry *g, cursor at, index_t vector,
                              int lanes, index_t index)
{
    reduce_acc next;
#if HAS_POSITIONS
    evaluate(EXPRESSION_ARGUMENTS g, at, vector, lanes, &next.value, &next.position);
#elif FINDS_POSITION
    term_t term;
    evaluate(EXPRESSION_ARGUMENTS g, at, vector, lanes, &term);
    next.value = RANK(term);
    next.position =
        INNER_AXIS ? CONVERT(long, LANE_NUMBERS) + (long)vector * WIDTH : (i64_vector)index;
#else
    evaluate(EXPRESSION_ARGUMENTS g, at, vector, lanes, &next.value);
#endif
    if (INNER_AXIS && lanes < WIDTH)
        next.value = FN(op_where)(TO_BOOL(LANE_NUMBERS < lanes), next.value, SPLAT(IDENTITY));
    return next;
}

#ifdef VALUE
#define VALUE_PARAMETER __global VALUE_t *values,
#define VALUE_ARGUMENT values,
#else
#define VALUE_PARAMETER
#define VALUE_ARGUMENT
#endif

#if JOINS_SPLITS
#define RESULT_PARAMETERS VALUE_PARAMETER volatile __global uint *mailboxes,
#define RESULT_ARGUMENTS VALUE_ARGUMENT mailboxes,
#elif defined(POSITION)
#define RESULT_PARAMETERS VALUE_PARAMETER __global POSITION_t *positions,
#define RESULT_ARGUMENTS VALUE_ARGUMENT positions,
#else
#define RESULT_PARAMETERS VALUE_PARAMETER
#define RESULT_ARGUMENTS VALUE_ARGUMENT
#endif

/* Store a task's result. Values and positions both have the strides of the last operand. */
INLINE void reduce_store(RESULT_PARAMETERS const geometry *g, const reduce_args *args, cursor at,
                         index_t task, index_t vector, index_t split, reduce_acc result)
{
    index_t stride = LANE_STRIDE(g, OPERANDS - 1);
    index_t offset = VECTOR_OFFSET(g, at, OPERANDS - 1, vector) + split * args->split_stride;
    int lanes = INNER_AXIS ? 1 : lanes_of(g, vector);
    /* In the gpu schedule the lanes have been reduced already, before the threads. */
    if (INNER_AXIS && SCHEDULE_CPU)
        result = acc_reduce_lanes(result);
#if JOINS_SPLITS
    if (!join_splits(mailboxes + task * args->joined_splits, args->joined_splits, split,
                     &result.value))
        return;
#endif

#if USES_KAHAN
#define DIVIDED(x) ((x) / (lane_t)args->divisor)
    if (args->divisor != 1)
        result.value = EACH_PART(DIVIDED, result.value);
#endif
#ifdef VALUE
    STORE_VALUE(values + offset, stride, lanes, result.value);
#endif
#ifdef POSITION
    STORE_POSITION(positions + offset, stride, lanes, result.position);
#endif
}
