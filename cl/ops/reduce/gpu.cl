/*
 * A reduction in the gpu schedule. A row group has one split of one task. Its threads take the
 * vectors in turn, so that their loads coalesce.
 */
#include "ops/reduce/accumulate.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

/* Vectors that a thread loads before it uses any, so that the loads are in flight together. */
#define IN_FLIGHT (OPERANDS <= 2 ? 4 : OPERANDS <= 4 ? 2 : 1)

/* A key and its position take four registers for each lane, so a thread keeps only one lane. */
#define REDUCES_LANES_EARLY (INNER_AXIS && FINDS_POSITION)

typedef struct {
    cursor at;
    index_t vector;
} vector_cursor;

INLINE vector_cursor find_vector(const geometry *g, const reduce_args *args, vector_cursor start,
                                 index_t index)
{
    index_t row = index, vector = start.vector;
    if (INNER_AXIS) {
        row = args->kept_from > 1 ? index / vectors_per_row(g) : 0;
        vector = index - row * vectors_per_row(g);
    }
    return (vector_cursor){cursor_advance(g, start.at, row, 1, args->kept_from), vector};
}

/* The vectors below this index have all their lanes. */
INLINE index_t full_vectors(const geometry *g, const reduce_args *args, vector_cursor start)
{
    if (INNER_AXIS)
        return g->sizes[0] % WIDTH == 0 ? args->task_vectors : g->sizes[0] / WIDTH;
    return lanes_of(g, start.vector) == WIDTH ? args->task_vectors : 0;
}

INLINE reduce_acc load_term(EXPRESSION_PARAMETERS const geometry *g, cursor at, index_t vector,
                            int lanes, index_t index)
{
    reduce_acc term = reduce_load(EXPRESSION_ARGUMENTS g, at, vector, lanes, index);
    return REDUCES_LANES_EARLY ? acc_reduce_lanes(term) : term;
}

/* Reduce the vectors `index`, `index` + `stride` and so on, below `end`. */
INLINE reduce_acc reduce_range(EXPRESSION_PARAMETERS const geometry *g, const reduce_args *args,
                               vector_cursor start, index_t index, index_t stride, index_t end)
{
    reduce_total sum = total_start();
    index_t stop = least(end, full_vectors(g, args, start)) - (IN_FLIGHT - 1) * stride;
    NO_UNROLL
    for (; IN_FLIGHT > 1 && index < stop; index += IN_FLIGHT * stride) {
        vector_cursor cursors[IN_FLIGHT];
        FOR_EACH_ELEMENT (i, IN_FLIGHT)
            cursors[i] = find_vector(g, args, start, index + (index_t)i * stride);
        reduce_acc batch = acc_identity();
        FOR_EACH_ELEMENT (i, IN_FLIGHT) {
            reduce_acc term = load_term(EXPRESSION_ARGUMENTS g, cursors[i].at, cursors[i].vector,
                                        WIDTH, index + (index_t)i * stride);
            batch = i == 0 ? term : acc_combine(batch, term);
        }
        sum = total_add(sum, batch);
    }
    NO_UNROLL
    for (; index < end; index += stride) {
        vector_cursor p = find_vector(g, args, start, index);
        sum = total_add(
            sum, load_term(EXPRESSION_ARGUMENTS g, p.at, p.vector, lanes_of(g, p.vector), index));
    }
    reduce_acc own = total_finish(sum);
    return INNER_AXIS && !REDUCES_LANES_EARLY ? acc_reduce_lanes(own) : own;
}

NATIVE_SUB_GROUPS
__kernel void reduce(EXPRESSION_PARAMETERS RESULT_PARAMETERS geometry g,
                     reduce_args args SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    row_group rg = join_row_group(args.row_group_size, args.row_group_spacing);
    index_t split = rg.number < args.tasks ? 0 : rg.number / args.tasks;
    index_t task = rg.number - split * args.tasks;
    index_t row = INNER_AXIS ? task : task / vectors_per_row(&g);
    index_t vector = INNER_AXIS ? 0 : task - row * vectors_per_row(&g);
    cursor at = cursor_advance(&g, cursor_origin(&g), row, args.kept_from, args.depth);

    /* A row group past the last split has no vectors, but still joins the barriers. */
    index_t first = least(split * args.split_vectors, args.task_vectors);
    index_t end = least(first + args.split_vectors, args.task_vectors);
    reduce_acc own = reduce_range(EXPRESSION_ARGUMENTS & g, &args, (vector_cursor){at, vector},
                                  first + rg.thread, rg.size, end);
    reduce_acc result = group_reduce(rg, own, 0 SCRATCH_ARGUMENT);
    if (rg.thread == 0 && first < end)
        reduce_store(RESULT_ARGUMENTS & g, &args, at, task, vector, split, result);
    KERNEL_EXIT
}
