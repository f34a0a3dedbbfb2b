#include "opencl/ops/gemm/clblast/clblast.h"

#include <clblast_c.h>

#include "opencl/ops/gemm/clblast/call.h"

#define DTYPES_BLAS                                                                                \
    (CLARION_DTYPE_BIT(CLARION_F32) | CLARION_DTYPE_BIT(CLARION_F64) | DTYPES_COMPLEX)

enum {
    /* No tuning of CLBlast pads a side by as much as this. */
    MAX_PADDING = 256,
    /* A routine that keeps running out of memory is still tried once in so many calls. */
    MAX_SKIPS = 1023
};

/*
 * Held during every call, which only queues work unless it must compile. CLBlast's caches belong to
 * the process, and not all of them are locked.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* False unless its rows or its columns are contiguous, and follow one another upward. */
static bool describe_matrix(const gemm_operand *m, int64_t rows, int64_t columns, blas_matrix *out)
{
    bool is_row_major =
        (columns == 1 || m->column_stride == 1) && (rows == 1 || m->row_stride >= columns);
    bool is_column_major =
        (rows == 1 || m->row_stride == 1) && (columns == 1 || m->column_stride >= rows);
    int64_t leading = is_row_major ? (rows == 1 ? columns : m->row_stride)
                                   : (columns == 1 ? rows : m->column_stride);
    *out = (blas_matrix){m->buffer->memory, (size_t)m->offset, (size_t)leading, !is_row_major};
    return is_row_major || is_column_major;
}

/* For the first matrices of the batch. */
static bool describe_call(const gemm_problem *p, blas_call *call)
{
    *call = (blas_call){p->operands[OPERAND_OUT].dtype, (size_t)p->m, (size_t)p->n, (size_t)p->k,
                        .batch = 1};
    return describe_matrix(&p->operands[OPERAND_A], p->m, p->k, &call->a) &&
           describe_matrix(&p->operands[OPERAND_B], p->k, p->n, &call->b) &&
           describe_matrix(&p->operands[OPERAND_OUT], p->m, p->n, &call->c) &&
           !call->c.is_transposed;
}

static double padded_elements(const gemm_problem *p)
{
    double m = (double)(p->m + MAX_PADDING);
    double n = (double)(p->n + MAX_PADDING);
    double k = (double)(p->k + MAX_PADDING);
    return m * k + k * n + m * n;
}

/* CLBlast narrows offsets to int without a check, and takes its buffers to be aligned. */
static bool clblast_can_take(const clarion_queue *queue, const gemm_problem *p)
{
    clarion_dtype dtype = p->operands[OPERAND_OUT].dtype;
    if (!dtype_in(dtype, DTYPES_BLAS) || p->activation || p->operands[OPERAND_BIAS].buffer ||
        p->operands[OPERAND_RESIDUAL].buffer || (p->panel && p->panel < p->n) ||
        padded_elements(p) > INT32_MAX)
        return false;
    /* CLBlast has no Kahan summation, so a long K would miss our error bound. */
    if (gemm_needs_kahan(p))
        return false;
    for (int i = OPERAND_A; i <= OPERAND_OUT; i++) {
        const gemm_operand *m = &p->operands[i];
        if (m->dtype != dtype || m->max_offset >= INT32_MAX ||
            m->buffer->alignment < queue->device->buffer_alignment)
            return false;
    }
    return true;
}

/*
 * Whether each matrix of the batch is large, for `gemm=auto`. CLBlast pads a thin one to whole
 * tiles, has no split-K to fill a device with few tiles, and takes seconds to compile.
 */
static bool is_large(const clarion_queue *queue, const gemm_problem *p)
{
    enum { TILE_SIDE = 64, MIN_MULTIPLY_ADDS = 512 * 512 * 512 };
    int64_t tiles = divide_up(p->m, TILE_SIDE) * divide_up(p->n, TILE_SIDE);
    return min_i64(p->m, p->n) >= TILE_SIDE && tiles >= queue->device->info.compute_units &&
           p->m * p->n * p->k >= MIN_MULTIPLY_ADDS;
}

/* Whether the batch is one that a blas_call can describe. */
static bool is_packed_batch(const gemm_problem *p, const blas_call *call)
{
    const blas_matrix *matrices[] = {&call->a, &call->b, &call->c};
    int64_t sizes[] = {p->m * p->k, p->k * p->n, p->m * p->n};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (p->loop_count != 1 || matrices[i]->offset != 0 || p->loops[0].strides[i] != sizes[i])
            return false;
    return true;
}

static double call_cost(const blas_call *call)
{
    gemm_problem p = {.m = (int64_t)call->m, .n = (int64_t)call->n, .k = (int64_t)call->k};
    /* A complex multiply-add is four real ones. */
    return gemm_cost(&p) * (double)call->batch * (dtype_in(call->dtype, DTYPES_COMPLEX) ? 4 : 1);
}

static const char *const routine_names[BLAS_ROUTINE_COUNT] = {[BLAS_DIRECT] = "direct GEMM",
                                                              [BLAS_INDIRECT] = "indirect GEMM",
                                                              [BLAS_BATCHED] = "batched GEMM"};

static clarion_status run_checked(clarion_queue *queue, blas_routine routine, const blas_call *call,
                                  clarion_message *error)
{
    clarion_dtype_set *checked = &queue->gemm->clblast->routines[routine].checked;
    if (!dtype_in(call->dtype, *checked)) {
        trace_mark mark = trace_mark_now(queue->runtime->trace);
        TRY(blas_check(queue, routine, call->dtype, error));
        trace_compile(&mark, "compile and check", "CLBlast");
        *checked |= CLARION_DTYPE_BIT(call->dtype);
    }
    TRY(watchdog_admit(queue, call_cost(call), error));
    return blas_run(queue, call, error);
}

/*
 * A failure retires the routine in this dtype. A lack of memory only makes it skip calls, twice as
 * many each time in a row, since some drivers say the same of a kernel that can never launch.
 */
static bool try_routine(clarion_queue *queue, blas_routine routine, const blas_call *call)
{
    routine_record *record = &queue->gemm->clblast->routines[routine];
    if (dtype_in(call->dtype, record->retired))
        return false;
    if (record->skips_left > 0) {
        record->skips_left--;
        return false;
    }

    clarion_message why;
    clarion_status status = run_checked(queue, routine, call, &why);
    if (status == CLARION_OK) {
        record->next_skips = 0;
        return true;
    }
    if (status == CLARION_ERR_MEMORY) {
        record->skips_left = record->next_skips;
        record->next_skips = (uint32_t)min_i64(2 * (int64_t)record->next_skips + 1, MAX_SKIPS);
    } else {
        record->retired |= CLARION_DTYPE_BIT(call->dtype);
    }
    host_log(queue->context->host, CLARION_LOG_WARNING, "CLBlast's %s in %s is set aside %s: %s",
             routine_names[routine], dtype_name(call->dtype),
             status == CLARION_ERR_MEMORY ? "for now" : "on this device", why.text);
    return false;
}

/* The routine for one of the call's matrices. False if CLBlast cannot tell. */
static bool find_routine(clarion_queue *queue, const blas_call *call, blas_routine *routine)
{
    bool is_indirect = false;
    clarion_message why;
    bool is_known = blas_is_indirect(queue, call, &is_indirect, &why) == CLARION_OK;
    if (!is_known)
        host_log(queue->context->host, CLARION_LOG_WARNING, "CLBlast is set aside for now: %s",
                 why.text);
    *routine = is_indirect ? BLAS_INDIRECT : BLAS_DIRECT;
    return is_known;
}

static void move_origin(blas_matrix *m, size_t rows, size_t columns)
{
    m->offset += m->is_transposed ? rows + columns * m->leading : rows * m->leading + columns;
}

/* Halve the result's longer side until each block is short enough for one launch. */
static bool run_blocks(clarion_queue *queue, const blas_call *call)
{
    int64_t side = max_i64((int64_t)call->m, (int64_t)call->n);
    blas_routine routine;
    if (call_cost(call) <= queue->runtime->watchdog.limit || side <= BLAS_LARGEST_TILE)
        return find_routine(queue, call, &routine) && try_routine(queue, routine, call);

    size_t half = (size_t)round_up(side / 2, BLAS_LARGEST_TILE);
    size_t rows = call->m >= call->n ? half : 0;
    size_t columns = half - rows;
    blas_call first = *call;
    blas_call second = *call;
    *(rows ? &first.m : &first.n) = half;
    second.m -= rows;
    second.n -= columns;
    move_origin(&second.a, rows, 0);
    move_origin(&second.b, 0, columns);
    move_origin(&second.c, rows, columns);
    return run_blocks(queue, &first) && run_blocks(queue, &second);
}

/*
 * The batched routine never gets matrices that it would take indirectly. It pads K too
 * little under a tuning with GEMMK=1, and drops the offset and stride of those that it need not
 * pad.
 */
static bool run_batch(clarion_queue *queue, const gemm_problem *p, blas_call call)
{
    blas_routine routine;
    call.batch = (size_t)gemm_batch_count(p);
    return is_packed_batch(p, &call) && call_cost(&call) <= queue->runtime->watchdog.limit &&
           find_routine(queue, &call, &routine) && routine == BLAS_DIRECT &&
           try_routine(queue, BLAS_BATCHED, &call);
}

static bool run_loop(clarion_queue *queue, const gemm_problem *p)
{
    for (int64_t i = 0, count = gemm_batch_count(p); i < count; i++) {
        gemm_problem part = gemm_batch_slice(p, 0, i);
        blas_call call;
        describe_call(&part, &call);
        if (!run_blocks(queue, &call))
            return false;
    }
    return true;
}

bool clblast_multiply(clarion_queue *queue, const gemm_problem *p)
{
    blas_call call;
    clarion_message why;
    if (queue->gemm->choice == GEMM_OWN || !clblast_can_take(queue, p) ||
        !describe_call(p, &call) || context_check(queue->context, &why) != CLARION_OK)
        return false;
    if (queue->gemm->choice == GEMM_CLBLAST_IF_LARGE && !is_large(queue, p))
        return false;
    if (queue->is_dry) /* CLBlast's programs cannot be cached. */
        return true;

    pthread_mutex_lock(&lock);
    queue->gemm->clblast->was_used = true;
    bool is_queued = run_batch(queue, p, call) || run_loop(queue, p);
    pthread_mutex_unlock(&lock);
    if (is_queued)
        host_log(queue->context->host, CLARION_LOG_DEBUG, "CLBlast multiplies %zu by %zu by %zu",
                 call.m, call.k, call.n);
    return is_queued;
}

/* CLBlast's cached programs keep a context alive, and freeing them at exit has crashed drivers. */
void clblast_forget(const clblast_record *record)
{
    pthread_mutex_lock(&lock);
    if (record->was_used)
        CLBlastClearCache();
    pthread_mutex_unlock(&lock);
}
