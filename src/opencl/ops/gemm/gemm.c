#include "opencl/ops/gemm/gemm.h"

#include "opencl/ops/gemm/kernel.h"

gemm_operand gemm_operand_of(const clarion_view *view, int64_t row_stride, int64_t column_stride)
{
    if (!view)
        return (gemm_operand){0};
    return (gemm_operand){view->buffer, view->dtype,   view->offset,
                          row_stride,   column_stride, view_max_offset(view)};
}

gemm_problem gemm_from_matmul(const clarion_matmul_args *args)
{
    const clarion_view *views[OPERAND_COUNT] = {args->a, args->b, args->output, args->bias,
                                                RESIDUAL_OF(args)};
    size_t row = args->output->rank - 2;
    gemm_problem p = {.m = args->output->shape[row],
                      .n = args->output->shape[row + 1],
                      .k = args->b->shape[row],
                      .panel = args->panel,
                      .activation = args->activation};
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        if (views[i])
            p.operands[i] =
                gemm_operand_of(views[i], views[i]->strides[row], views[i]->strides[row + 1]);
        else
            views[i] = args->output; /* It stops no loops from merging. */
    }

    loop_nest nest;
    loop_nest_make(&nest, views, OPERAND_COUNT, ((uint64_t)1 << row) - 1, OPERAND_OUT);
    for (; p.loop_count < nest.depth; p.loop_count++) {
        p.loops[p.loop_count].size = nest.loops[p.loop_count].size;
        for (size_t i = 0; i < OPERAND_COUNT; i++)
            if (p.operands[i].buffer)
                p.loops[p.loop_count].strides[i] = nest.loops[p.loop_count].strides[i];
    }
    return p;
}

static bool merge_into_m(gemm_problem *p, const batch_loop *outer)
{
    if (outer->strides[OPERAND_B] != 0 || p->im2col)
        return false;
    for (size_t i = 0; i < OPERAND_COUNT && p->m > 1; i++)
        if (i != OPERAND_B && outer->strides[i] != p->m * p->operands[i].row_stride)
            return false;
    for (size_t i = 0; i < OPERAND_COUNT && p->m == 1; i++)
        if (i != OPERAND_B)
            p->operands[i].row_stride = outer->strides[i];
    p->m *= outer->size;
    return true;
}

static void swap(int64_t *a, int64_t *b)
{
    int64_t kept = *a;
    *a = *b;
    *b = kept;
}

void gemm_transpose(gemm_problem *p)
{
    gemm_operand a = p->operands[OPERAND_A];
    p->operands[OPERAND_A] = p->operands[OPERAND_B];
    p->operands[OPERAND_B] = a;
    swap(&p->m, &p->n);
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        swap(&p->operands[i].row_stride, &p->operands[i].column_stride);
    for (size_t i = 0; i < p->loop_count; i++)
        swap(&p->loops[i].strides[OPERAND_A], &p->loops[i].strides[OPERAND_B]);
}

void gemm_simplify(gemm_problem *p)
{
    size_t kept = 0;
    for (size_t i = 0; i < p->loop_count; i++)
        if (p->loops[i].size > 1 && !merge_into_m(p, &p->loops[i]))
            p->loops[kept++] = p->loops[i];
    p->loop_count = kept;

    const gemm_operand *out = &p->operands[OPERAND_OUT];
    bool is_column_major = out->row_stride == 1 && out->column_stride != 1;
    if (p->panel)
        p->operands[OPERAND_B].column_stride = 1;
    else if (!p->im2col && p->m > 1 && (p->n == 1 || is_column_major))
        gemm_transpose(p);
}

bool gemm_needs_kahan(const gemm_problem *p)
{
    enum { MAX_PLAIN_TERMS = 4096 };
    clarion_dtype dtype = p->operands[OPERAND_OUT].dtype;
    int64_t terms = p->k * (dtype_in(dtype, DTYPES_COMPLEX) ? 2 : 1);
    bool chunks_are_blocks = p->split.count && p->split.chunk_k <= KAHAN_BLOCK;
    return terms > MAX_PLAIN_TERMS && !chunks_are_blocks && !dtype_in(dtype, DTYPES_INT);
}

int64_t gemm_batch_count(const gemm_problem *p)
{
    int64_t count = 1;
    for (size_t i = 0; i < p->loop_count; i++)
        count *= p->loops[i].size;
    return count;
}

double gemm_cost(const gemm_problem *p)
{
    /* A thin GEMM takes as long as one that fills its tiles, or as loading its operands does. */
    enum { TILE_SIDE = 2 * ELEMENT_COST };
    double sums = (double)round_up(p->m, TILE_SIDE) * (double)round_up(p->n, TILE_SIDE);
    return sums * (double)(p->k + ELEMENT_COST) * (double)gemm_batch_count(p);
}

gemm_problem gemm_batch_slice(const gemm_problem *p, size_t kept, int64_t index)
{
    gemm_problem part = *p;
    for (size_t i = kept; i < p->loop_count; index /= p->loops[i++].size)
        for (size_t k = 0; k < OPERAND_COUNT; k++)
            part.operands[k].offset += index % p->loops[i].size * p->loops[i].strides[k];
    part.loop_count = kept < p->loop_count ? kept : p->loop_count;
    return part;
}

bool gemm_is_supported(const clarion_queue *queue, clarion_dtype dtype, int64_t panel, int64_t n,
                       int64_t k)
{
    enum { MIN_LOCAL_BYTES = 16 << 10 }; /* For the cpu schedule's panels. */
    if (panel && panel < n &&
        (panel != gemm_panel_columns(queue, dtype) || dtype_in(dtype, DTYPES_COMPLEX)))
        return false;
    if (queue->schedule == SCHEDULE_GPU)
        return true;
    /* A work-item loops over K once for each of its many tiles. llvmpipe would stop it early. */
    if (queue->device->needs[WORKAROUND_SHORT_LOOPS] && k > item_vector_limit(queue))
        return false;
    return queue->device->local_memory_bytes >= MIN_LOCAL_BYTES && k < MAX_NARROW_OFFSET;
}

static clarion_status run_part(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    if (queue->schedule == SCHEDULE_CPU)
        return gemm_is_gemv(p) ? gemv_run(queue, p, error) : gemm_cpu_run(queue, p, error);
    clarion_status status = gemm_thin_run(queue, p, error);
    return status == CLARION_DECLINED ? gemm_gpu_run(queue, p, error) : status;
}

clarion_status gemm_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    int64_t parts = 1;
    for (size_t i = KERNEL_LOOPS; i < p->loop_count; i++)
        parts *= p->loops[i].size;
    for (int64_t i = 0; i < parts; i++) {
        gemm_problem part = gemm_batch_slice(p, KERNEL_LOOPS, i);
        TRY(run_part(queue, &part, error));
    }
    return CLARION_OK;
}
