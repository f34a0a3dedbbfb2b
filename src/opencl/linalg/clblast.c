#include "opencl/linalg/clblast.h"

#include <clblast_c.h>

#include "opencl/linalg/clblast_call.h"

#define DTYPES_BLAS                                                                                \
    (CLARION_DTYPE_BIT(CLARION_F32) | CLARION_DTYPE_BIT(CLARION_F64) | DTYPES_COMPLEX)

enum {
    /* No tuning of CLBlast pads a side by as much as this. */
    MOST_PADDING = 256,
    /* The batched routine allocates its padded copies itself. */
    MOST_BATCH_COPY_BYTES = 256 << 20,
    /* With fewer multiply-adds than this in each, one launch of ours beats a loop over a batch. */
    LEAST_LOOPED_WORK = 1 << 24,
    /* A long product is cut at multiples of this, which whole tiles fill in every tuning. */
    BLOCK_SIDE = 128
};

/*
 * Held during every call, which only queues work unless it must compile. CLBlast's caches belong to
 * the process, and not all of them are locked.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* False unless its rows or its columns are contiguous, and follow one another upward. */
static bool describe(const matrix *m, int64_t rows, int64_t columns, blas_matrix *out)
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
static bool describe_call(const product *p, blas_call *call)
{
    *call = (blas_call){p->operands[OPERAND_OUT].dtype, (size_t)p->rows, (size_t)p->columns,
                        (size_t)p->depth, .batch = 1};
    return describe(&p->operands[OPERAND_A], p->rows, p->depth, &call->a) &&
           describe(&p->operands[OPERAND_B], p->depth, p->columns, &call->b) &&
           describe(&p->operands[OPERAND_OUT], p->rows, p->columns, &call->c) &&
           !call->c.is_transposed;
}

static double padded_elements(const product *p)
{
    double m = (double)(p->rows + MOST_PADDING);
    double n = (double)(p->columns + MOST_PADDING);
    double k = (double)(p->depth + MOST_PADDING);
    return m * k + k * n + m * n;
}

/* CLBlast narrows places to int without a check, and takes its buffers to be aligned. */
static bool is_able(const clarion_queue *queue, const product *p)
{
    clarion_dtype dtype = p->operands[OPERAND_OUT].dtype;
    if (!dtype_in(dtype, DTYPES_BLAS) || p->activation || p->operands[OPERAND_BIAS].buffer ||
        (p->panel && p->panel < p->columns) || padded_elements(p) > INT32_MAX)
        return false;
    /* It adds a sum's terms one after another. */
    if (product_is_long(p))
        return false;
    for (int i = OPERAND_A; i <= OPERAND_OUT; i++) {
        const matrix *m = &p->operands[i];
        if (m->dtype != dtype || m->last >= INT32_MAX ||
            m->buffer->alignment < queue->device->buffer_alignment)
            return false;
    }
    return true;
}

/*
 * For a large matrix that needs no padding, the batched routine drops the offset and the stride
 * that it is given, and takes the batch to be packed from the buffer's start. So it must be.
 */
static bool is_packed_batch(const product *p, const blas_call *call)
{
    const blas_matrix *matrices[] = {&call->a, &call->b, &call->c};
    int64_t sizes[] = {p->rows * p->depth, p->depth * p->columns, p->rows * p->columns};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (p->loop_count != 1 || matrices[i]->offset != 0 || p->loops[0].strides[i] != sizes[i])
            return false;
    return true;
}

static double call_cost(const blas_call *call)
{
    product p = {.rows = (int64_t)call->m, .columns = (int64_t)call->n, .depth = (int64_t)call->k};
    /* A complex multiply-add is four real ones. */
    return product_cost(&p) * (double)call->batch * (dtype_in(call->dtype, DTYPES_COMPLEX) ? 4 : 1);
}

static clarion_status run_checked(clarion_queue *queue, const blas_call *call,
                                  clarion_message *error)
{
    bool is_padded;
    TRY(blas_is_padded(queue, call, &is_padded, error));
    clarion_dtype_set *checked = &queue->context->clblast.checked[call->batch > 1][is_padded];
    if (!dtype_in(call->dtype, *checked)) {
        trace_mark mark = trace_mark_now(queue->trace);
        TRY(blas_check(queue, call, is_padded, error));
        trace_compile(&mark, "compile and check", "CLBlast");
    }
    *checked |= CLARION_DTYPE_BIT(call->dtype);
    TRY(watchdog_admit(queue, call_cost(call), error));
    return blas_run(queue, call, error);
}

static void skip(blas_matrix *m, size_t rows, size_t columns)
{
    m->offset += m->is_transposed ? rows + columns * m->leading : rows * m->leading + columns;
}

/* Halve the result's longer side until each block is short enough for one launch. */
static clarion_status run_blocks(clarion_queue *queue, const blas_call *call,
                                 clarion_message *error)
{
    int64_t side = max_i64((int64_t)call->m, (int64_t)call->n);
    if (call_cost(call) <= queue->watchdog.limit || side <= BLOCK_SIDE)
        return run_checked(queue, call, error);

    size_t half = (size_t)round_up(side / 2, BLOCK_SIDE);
    size_t rows = call->m >= call->n ? half : 0;
    size_t columns = half - rows;
    blas_call first = *call;
    blas_call second = *call;
    *(rows ? &first.m : &first.n) = half;
    second.m -= rows;
    second.n -= columns;
    skip(&second.a, rows, 0);
    skip(&second.b, 0, columns);
    skip(&second.c, rows, columns);
    TRY(run_blocks(queue, &first, error));
    return run_blocks(queue, &second, error);
}

static bool is_one_batch(const clarion_queue *queue, const product *p, const blas_call *call)
{
    return is_packed_batch(p, call) &&
           call_cost(call) * (double)product_batch_count(p) <= queue->watchdog.limit;
}

static clarion_status run(clarion_queue *queue, const product *p, blas_call call,
                          clarion_message *error)
{
    int64_t count = product_batch_count(p);
    if (is_one_batch(queue, p, &call)) {
        bool is_padded;
        TRY(blas_is_padded(queue, &call, &is_padded, error));
        double copy_bytes = padded_elements(p) * (double)(count * dtype_size(call.dtype));
        if (!is_padded || copy_bytes <= MOST_BATCH_COPY_BYTES) {
            call.batch = (size_t)count;
            return run_checked(queue, &call, error);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        product part = product_part(p, 0, i);
        describe_call(&part, &call);
        TRY(run_blocks(queue, &call, error));
    }
    return CLARION_OK;
}

/* GEMM would pad a single row to a whole tile. */
static bool is_fast(const clarion_queue *queue, const product *p, const blas_call *call)
{
    return p->rows > 1 && (p->loop_count == 0 || is_one_batch(queue, p, call) ||
                           p->rows * p->columns * p->depth >= LEAST_LOOPED_WORK);
}

bool clblast_multiply(clarion_queue *queue, const product *p)
{
    blas_call call;
    if (queue->gemm == GEMM_OWN || !is_able(queue, p) || !describe_call(p, &call) ||
        (queue->gemm == GEMM_CLBLAST_WHERE_FAST && !is_fast(queue, p, &call)))
        return false;

    clarion_message why;
    if (context_check(queue->context, &why) != CLARION_OK)
        return false;

    clblast_record *record = &queue->context->clblast;
    pthread_mutex_lock(&lock);
    record->was_used = true;
    clarion_status status = record->has_failed ? CLARION_DECLINED : run(queue, p, call, &why);
    /* Running out of memory says nothing against the next product. */
    record->has_failed = status != CLARION_OK && status != CLARION_ERR_MEMORY;
    pthread_mutex_unlock(&lock);

    const clarion_host *host = queue->context->host;
    if (status == CLARION_OK)
        host_log(host, CLARION_LOG_DEBUG, "CLBlast multiplies %zu by %zu by %zu", call.m, call.k,
                 call.n);
    else if (status != CLARION_DECLINED)
        host_log(host, CLARION_LOG_WARNING, "our own kernels take over from CLBlast %s: %s",
                 status == CLARION_ERR_MEMORY ? "for one product" : "on this device", why.text);
    return status == CLARION_OK;
}

/* Its programs keep a context alive, and a static destructor that frees them has crashed drivers.
 */
void clblast_forget(clarion_context *context)
{
    pthread_mutex_lock(&lock);
    if (context->clblast.was_used)
        CLBlastClearCache();
    pthread_mutex_unlock(&lock);
}
