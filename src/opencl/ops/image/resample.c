#include "opencl/ops/image/resample.h"

#include <stdlib.h>

#include "opencl/launch/geometry.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/runtime/memory/transfer.h"

#include "cl/ops/image/args.h"

enum {
    FEWEST_LANES = 4,   /* A shorter loop would leave its vectors mostly empty. */
    PERMUTED_LANES = 8, /* What AVX2 permutes at once. */
    TABLE_ALIGNMENT = 16,
    /* In the cpu schedule: a run's tables stay in the cache for all of its band. */
    RUN_VECTORS = 128,
    TASK_VECTORS = 512,
};

typedef struct resize_variant {
    uint8_t filters; /* A bit for each loop. */
    uint8_t taps;
    uint8_t is_nearest, is_windowed;
    geometry_variant geometry;
} resize_variant;

static void write_resize(source *s, const void *variant)
{
    const resize_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    geometry_write(s, g);
    source_define_int(s, "FILTERS", v->filters);
    source_define_int(s, "TAPS", v->taps);
    source_define_int(s, "NEAREST", v->is_nearest);
    source_define_int(s, "WINDOWED", v->is_windowed);
    if (v->is_windowed)
        storage_include(s, CLARION_I32);
    storage_bind(s, "X", g->dtypes[RESIZE_X], g->access[RESIZE_X]);
    storage_bind_stored(s, "X", g->dtypes[RESIZE_X]);
    storage_bind(s, "Y", g->dtypes[RESIZE_Y], g->access[RESIZE_Y]);
    source_include(s, "ops/image/resize.cl", dtype_compute(g->dtypes[RESIZE_X]));
}

static const kernel_recipe recipe = {"resize", write_resize};

typedef struct resize_launch {
    const resampling *work;
    geometry geometry;
    const resize_filter *filters[RESIZE_LOOPS]; /* NULL for a loop without one. */
    resize_args args;
    void *tables;
    size_t table_bytes;
} resize_launch;

/* The order of y in memory, in which a loop of one element comes last. */
static int64_t distance_of(const loop *l)
{
    return l->size > 1 ? abs_i64(l->strides[RESIZE_Y]) : INT64_MAX;
}

static void swap_loops(resize_launch *l, size_t a, size_t b)
{
    loop *loops = l->geometry.nest.loops, held = loops[a];
    const resize_filter *filter = l->filters[a];
    loops[a] = loops[b];
    loops[b] = held;
    l->filters[a] = l->filters[b];
    l->filters[b] = filter;
}

static bool suits_vectors_better(const loop *a, const loop *b)
{
    if (a->size < FEWEST_LANES || b->size < FEWEST_LANES)
        return a->size > b->size;
    return distance_of(a) < distance_of(b);
}

/* The first three loops are the filtered ones and the innermost others, in the order of y. */
static void make_loops(resize_launch *l)
{
    const resampling *r = l->work;
    geometry *g = &l->geometry;
    loop *loops = g->nest.loops;
    uint64_t others = ALL_AXES;
    for (size_t k = 0; k < r->filter_count; k++)
        others &= ~((uint64_t)1 << r->filters[k].axis);
    loop_nest_make(&g->nest, g->views, RESIZE_OPERANDS, others, RESIZE_Y);
    for (size_t k = 0; k < r->filter_count; k++) {
        const resize_filter *f = l->filters[k] = &r->filters[k];
        loops[g->nest.depth++] = (loop){f->count, {r->x->strides[f->axis], r->y->strides[f->axis]}};
        geometry_move_loop(g, g->nest.depth - 1, k);
    }
    while (g->nest.depth < RESIZE_LOOPS)
        loops[g->nest.depth++] = (loop){.size = 1};

    for (size_t k = 1; k < RESIZE_LOOPS; k++)
        if (suits_vectors_better(&loops[k], &loops[0]))
            swap_loops(l, 0, k);
    if (distance_of(&loops[2]) < distance_of(&loops[1]))
        swap_loops(l, 1, 2);
}

/* Every filter's starts, and then every filter's weights. A row's padding repeats its last start.
 */
static clarion_status make_tables(resize_launch *l, clarion_message *error)
{
    const resize_plan *plan = l->work->plan;
    int64_t weight_size = plan->weight_dtype ? dtype_size(plan->weight_dtype) : 0, bytes = 0;
    resize_table *tables = l->args.tables;
    for (size_t k = 0; k < RESIZE_LOOPS; k++) {
        const resize_filter *f = l->filters[k];
        if (f)
            tables[k] = (resize_table){.starts = bytes / (int64_t)sizeof(int32_t),
                                       .pitch = round_up(f->count, TABLE_ALIGNMENT),
                                       .taps = f->taps};
        bytes += tables[k].pitch * (int64_t)sizeof(int32_t);
    }
    for (size_t k = 0; k < RESIZE_LOOPS && weight_size; k++) {
        bytes = round_up(bytes, TABLE_ALIGNMENT * weight_size);
        tables[k].weights = bytes / weight_size;
        bytes += tables[k].taps * tables[k].pitch * weight_size;
    }
    l->table_bytes = (size_t)bytes;
    l->tables = (uint64_t)bytes == l->table_bytes ? calloc(1, l->table_bytes) : NULL;
    if (!l->tables)
        return FAIL_MEMORY(error);

    for (size_t k = 0; k < RESIZE_LOOPS; k++) {
        if (!l->filters[k])
            continue;
        int32_t *starts = (int32_t *)l->tables + tables[k].starts;
        char *weights = (char *)l->tables + tables[k].weights * weight_size;
        resize_tabulate(plan, l->filters[k], starts, weights, tables[k].pitch);
        for (int64_t i = l->filters[k]->count; i < tables[k].pitch; i++)
            starts[i] = starts[i - 1];
    }
    return CLARION_OK;
}

/* Coordinates are monotonic, so a vector's first and last lanes bound the others. */
static bool fits_windows(const resize_launch *l, int width)
{
    const int32_t *starts = (const int32_t *)l->tables + l->args.tables[0].starts;
    for (int64_t i = 0; i < l->filters[0]->count; i += width)
        if (starts[i + width - 1] < starts[i] || starts[i + width - 1] - starts[i] >= width)
            return false;
    return l->args.last_window >= 0;
}

static resize_variant choose_variant(resize_launch *l, const clarion_queue *queue)
{
    geometry *g = &l->geometry;
    const resize_filter *along = l->filters[0];
    clarion_dtype dtype = l->work->y->dtype;
    int64_t computed = dtype_size(dtype_compute(dtype));
    int width = choose_width(queue, along ? max_i64(computed, 4) : dtype_size(dtype), computed);
    if (along || g->nest.loops[0].size < width)
        width = (int)min_i64(width, PERMUTED_LANES);
    geometry_choose(g, queue, width);
    bool is_long = l->table_bytes / sizeof(int32_t) > INT32_MAX;
    g->variant.index_bits = is_long ? 64 : geometry_bits_for_views(g);

    /* Unrolled, a cubic's 16 taps would take too many of a GPU's registers. */
    int64_t taps = l->work->filters[0].taps;
    bool unrolls = taps == 2 || (taps == 4 && queue->schedule == SCHEDULE_CPU);
    resize_variant v = {.taps = unrolls ? (uint8_t)taps : 0,
                        .is_nearest = !l->work->plan->weight_dtype};
    for (size_t k = 0; k < RESIZE_LOOPS; k++) {
        v.filters |= (uint8_t)((l->filters[k] != NULL) << k);
        v.taps = l->filters[k] && l->filters[k]->taps != taps ? 0 : v.taps;
    }
    if (along) {
        l->args.last_window = along->length - (along->taps - 1) - width;
        bool is_contiguous = g->nest.loops[0].strides[RESIZE_X] == 1;
        g->variant.access[RESIZE_X] = is_contiguous ? ACCESS_CONTIGUOUS : ACCESS_STRIDED;
        v.is_windowed = queue->schedule == SCHEDULE_CPU && is_contiguous && fits_windows(l, width);
    }
    v.geometry = g->variant;
    return v;
}

static task_grid divide_work(resize_launch *l, const clarion_queue *queue)
{
    const geometry *g = &l->geometry;
    int64_t taps = 1, vectors = geometry_vectors_per_row(g), rows = g->nest.loops[1].size;
    for (size_t k = 0; k < l->work->filter_count; k++)
        taps *= l->work->filters[k].taps;
    int64_t most = queue->schedule == SCHEDULE_CPU
                       ? max_i64(min_i64(TASK_VECTORS, item_vector_limit(queue) / taps), 1)
                       : 1;
    int64_t run = min_i64(vectors, min_i64(most, RUN_VECTORS));

    resize_args *args = &l->args;
    args->depth = (index_t)g->nest.depth;
    args->run = run * g->variant.width;
    args->runs = divide_up(vectors, run);
    args->band = min_i64(rows, most / run);
    args->bands = divide_up(rows, args->band);
    return (task_grid){args->runs * args->bands * loop_nest_count(&g->nest, 2),
                       run * args->band * taps, g->variant.index_bits};
}

static clarion_status launch(clarion_queue *queue, resize_launch *l, clarion_buffer *tables,
                             clarion_message *error)
{
    resize_variant variant = choose_variant(l, queue);
    kernel *k;
    TRY(kernel_find(queue, &recipe, &variant, sizeof variant, &k, error));
    TRY(buffer_upload(queue, tables, l->tables, l->table_bytes, error));

    task_grid tasks = divide_work(l, queue);
    index_struct packed_geometry, packed_args;
    kernel_arg args[] = {
        ARG_BUFFER(l->work->x->buffer),
        ARG_BUFFER(tables),
        ARG_BUFFER(tables),
        ARG_BUFFER(l->work->y->buffer),
        geometry_pack(&packed_geometry, &l->geometry),
        ARG_INDICES(&packed_args, tasks.index_bits, l->args),
        {0}, /* For the range of tasks. */
    };
    return tasks_launch(queue, k, args, COUNT_OF(args) - 1, tasks, error);
}

clarion_status resample(clarion_queue *queue, const resampling *r, clarion_message *error)
{
    resize_launch l = {r, .geometry = {.input_count = RESIZE_Y, .views = {r->x, r->y}}};
    make_loops(&l);
    TRY(make_tables(&l, error));
    clarion_buffer *tables = NULL;
    clarion_status status = buffer_create(queue, l.table_bytes, &tables, error);
    if (status == CLARION_OK)
        status = launch(queue, &l, tables, error);
    buffer_destroy(queue, tables);
    free(l.tables);
    return status;
}
