#include "opencl/ops/gemm/gemm.h"

#include "opencl/ops/gemm/kernel.h"

matrix matrix_of(const clarion_view *view, int64_t row_stride, int64_t column_stride)
{
    if (!view)
        return (matrix){0};
    return (matrix){view->buffer, view->dtype,   view->offset,
                    row_stride,   column_stride, view_last_place(view)};
}

product product_of(const clarion_matmul_args *args)
{
    const clarion_view *views[OPERAND_COUNT] = {args->a, args->b, args->output, args->bias};
    size_t count = args->bias ? OPERAND_COUNT : OPERAND_BIAS;
    size_t row = args->output->rank - 2;
    product p = {.rows = args->output->shape[row],
                 .columns = args->output->shape[row + 1],
                 .depth = args->b->shape[row],
                 .panel = args->panel,
                 .activation = args->activation};
    for (size_t i = 0; i < count; i++)
        p.operands[i] = matrix_of(views[i], views[i]->strides[row], views[i]->strides[row + 1]);

    loop_nest nest;
    loop_nest_make(&nest, views, count, ((uint64_t)1 << row) - 1, OPERAND_OUT);
    for (; p.loop_count < nest.depth; p.loop_count++) {
        p.loops[p.loop_count].size = nest.loops[p.loop_count].size;
        for (size_t i = 0; i < count; i++)
            p.loops[p.loop_count].strides[i] = nest.loops[p.loop_count].strides[i];
    }
    return p;
}

static bool fold_into_rows(product *p, const batch_loop *outer)
{
    if (outer->strides[OPERAND_B] != 0 || p->patches)
        return false;
    for (size_t i = 0; i < OPERAND_COUNT && p->rows > 1; i++)
        if (i != OPERAND_B && outer->strides[i] != p->rows * p->operands[i].row_stride)
            return false;
    for (size_t i = 0; i < OPERAND_COUNT && p->rows == 1; i++)
        if (i != OPERAND_B)
            p->operands[i].row_stride = outer->strides[i];
    p->rows *= outer->size;
    return true;
}

static void swap(int64_t *a, int64_t *b)
{
    int64_t kept = *a;
    *a = *b;
    *b = kept;
}

void product_transpose(product *p)
{
    matrix a = p->operands[OPERAND_A];
    p->operands[OPERAND_A] = p->operands[OPERAND_B];
    p->operands[OPERAND_B] = a;
    swap(&p->rows, &p->columns);
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        swap(&p->operands[i].row_stride, &p->operands[i].column_stride);
    for (size_t i = 0; i < p->loop_count; i++)
        swap(&p->loops[i].strides[OPERAND_A], &p->loops[i].strides[OPERAND_B]);
}

void product_simplify(product *p)
{
    size_t kept = 0;
    for (size_t i = 0; i < p->loop_count; i++)
        if (p->loops[i].size > 1 && !fold_into_rows(p, &p->loops[i]))
            p->loops[kept++] = p->loops[i];
    p->loop_count = kept;

    const matrix *out = &p->operands[OPERAND_OUT];
    bool is_column_major = out->row_stride == 1 && out->column_stride != 1;
    if (p->panel)
        p->operands[OPERAND_B].column_stride = 1;
    else if (!p->patches && p->rows > 1 && (p->columns == 1 || is_column_major))
        product_transpose(p);
}

bool product_is_long(const product *p)
{
    enum { MOST_PLAIN_TERMS = 4096 };
    clarion_dtype dtype = p->operands[OPERAND_OUT].dtype;
    int64_t terms = p->depth * (dtype_in(dtype, DTYPES_COMPLEX) ? 2 : 1);
    return terms > MOST_PLAIN_TERMS && !dtype_in(dtype, DTYPES_INT);
}

int64_t product_batch_count(const product *p)
{
    int64_t count = 1;
    for (size_t i = 0; i < p->loop_count; i++)
        count *= p->loops[i].size;
    return count;
}

double product_cost(const product *p)
{
    /* A thin product takes as long as one that fills its tiles, or as loading its operands does. */
    enum { TILE_SIDE = 2 * ELEMENT_COST };
    double sums = (double)round_up(p->rows, TILE_SIDE) * (double)round_up(p->columns, TILE_SIDE);
    return sums * (double)(p->depth + ELEMENT_COST) * (double)product_batch_count(p);
}

product product_part(const product *p, size_t kept, int64_t index)
{
    product part = *p;
    for (size_t i = kept; i < p->loop_count; index /= p->loops[i++].size)
        for (size_t k = 0; k < OPERAND_COUNT; k++)
            part.operands[k].offset += index % p->loops[i].size * p->loops[i].strides[k];
    part.loop_count = kept < p->loop_count ? kept : p->loop_count;
    return part;
}

/* A small local memory leaves the cpu schedule no room for its panels. */
static bool uses_blocks(const clarion_queue *queue)
{
    enum { LEAST_LOCAL_BYTES = 16 << 10 };
    return queue->schedule == SCHEDULE_CPU &&
           queue->device->local_memory_bytes >= LEAST_LOCAL_BYTES;
}

bool product_is_possible(const clarion_queue *queue, clarion_dtype dtype, int64_t panel,
                         int64_t columns, int64_t depth)
{
    if (panel && panel < columns &&
        (panel != blocks_panel_columns(queue, dtype) || dtype_in(dtype, DTYPES_COMPLEX)))
        return false;
    /* A block's work-item goes through the depth for each of its many tiles. */
    if (queue->schedule == SCHEDULE_CPU && queue->device->cuts_loops_short &&
        depth > item_vector_limit(queue))
        return false;
    if (queue->schedule == SCHEDULE_CPU)
        return uses_blocks(queue) && depth < NARROW_REACH;
    return depth * (dtype_in(dtype, DTYPES_COMPLEX) ? 2 : 1) <= GPU_MOST_DEPTH;
}

static clarion_status run_part(clarion_queue *queue, const product *p, clarion_message *error)
{
    if (product_is_gemv(p))
        return product_run_row(queue, p, error);
    return queue->schedule == SCHEDULE_CPU ? product_run_blocks(queue, p, error)
                                           : product_run_tiles(queue, p, error);
}

clarion_status product_run(clarion_queue *queue, const product *p, clarion_message *error)
{
    int64_t parts = 1;
    for (size_t i = KERNEL_LOOPS; i < p->loop_count; i++)
        parts *= p->loops[i].size;
    for (int64_t i = 0; i < parts; i++) {
        product part = product_part(p, KERNEL_LOOPS, i);
        TRY(run_part(queue, &part, error));
    }
    return CLARION_OK;
}
