/*
 * A GEMM with known results. Some releases of CLBlast give wrong ones on some devices, and
 * report nothing.
 *
 * The elements are small integers that repeat, so that every sum is exact, and the result repeats
 * too: the host needs only A_PERIOD * B_PERIOD sums, however large the matrices are.
 */
#include <math.h>
#include <stdlib.h>

#include "core/scalar.h"
#include "opencl/ops/gemm/clblast/call.h"
#include "opencl/runtime/memory/transfer.h"
#include "opencl/runtime/signals.h"

enum { A_PERIOD = 7, B_PERIOD = 5 };

static clarion_scalar element_at(const blas_call *call, int operand, size_t row, size_t column)
{
    size_t phase =
        operand == OPERAND_A ? (row + 3 * column) % A_PERIOD : (row + 2 * column) % B_PERIOD;
    double imag = dtype_in(call->dtype, DTYPES_COMPLEX) ? (double)(phase % 3) : 0;
    return clarion_scalar_complex((double)(phase * phase % 11) - 3, imag);
}

static clarion_scalar sum_at(const blas_call *call, size_t row, size_t column)
{
    clarion_scalar sum = clarion_scalar_complex(0, 0);
    for (size_t k = 0; k < call->k; k++) {
        clarion_scalar a = element_at(call, OPERAND_A, row, k);
        clarion_scalar b = element_at(call, OPERAND_B, k, column);
        sum.real += a.real * b.real - a.imag * b.imag;
        sum.imag += a.real * b.imag + a.imag * b.real;
    }
    return sum;
}

/* The matrices are row-major, and the same throughout the batch. */
typedef struct trial {
    blas_call call;
    size_t item_size;
    char *host; /* Room for any one operand. */
    clarion_buffer *buffers[OPERAND_BIAS];
} trial;

/* The result starts as NaN, which must not survive. */
static clarion_status upload(clarion_queue *queue, trial *t, int operand, size_t rows,
                             blas_matrix *m, clarion_message *error)
{
    size_t columns = m->leading;
    size_t count = t->call.batch * rows * columns;
    for (size_t i = 0; i < count; i++)
        scalar_store(operand == OPERAND_OUT
                         ? clarion_scalar_complex(NAN, NAN)
                         : element_at(&t->call, operand, i / columns % rows, i % columns),
                     t->call.dtype, t->host + i * t->item_size);
    TRY(buffer_create(queue, count * t->item_size, &t->buffers[operand], error));
    m->memory = t->buffers[operand]->memory;
    return buffer_write(queue, t->buffers[operand], 0, t->host, count * t->item_size, true, error);
}

static clarion_status compare(const trial *t, clarion_message *error)
{
    clarion_scalar sums[A_PERIOD][B_PERIOD];
    for (size_t row = 0; row < A_PERIOD; row++)
        for (size_t column = 0; column < B_PERIOD; column++)
            sums[row][column] = sum_at(&t->call, row, column);

    const blas_call *c = &t->call;
    for (size_t i = 0; i < c->batch * c->m * c->n; i++) {
        clarion_scalar got = scalar_load(c->dtype, t->host + i * t->item_size);
        clarion_scalar wanted = sums[i / c->n % c->m % A_PERIOD][i % c->n % B_PERIOD];
        if (got.real != wanted.real || got.imag != wanted.imag)
            return FAIL(error, CLARION_ERR_DEVICE,
                        "a trial product of %s matrices, %zu by %zu by %zu, has %s in place of %s",
                        dtype_name(c->dtype), c->m, c->k, c->n, format_scalar(got).text,
                        format_scalar(scalar_cast(wanted, c->dtype)).text);
    }
    return CLARION_OK;
}

static clarion_status run_trial(clarion_queue *queue, trial *t, clarion_message *error)
{
    blas_call *c = &t->call;
    TRY(upload(queue, t, OPERAND_A, c->m, &c->a, error));
    TRY(upload(queue, t, OPERAND_B, c->k, &c->b, error));
    TRY(upload(queue, t, OPERAND_OUT, c->m, &c->c, error));
    TRY(blas_run(queue, c, error));
    size_t bytes = c->batch * c->m * c->n * t->item_size;
    TRY(transfer_read(queue, &(transfer){c->c.memory, 0, bytes, t->host, true}, error));
    return compare(t, error);
}

/* Odd and unequal, with m < k < n. Each is one past a multiple of `unit`. */
static void set_sizes(blas_call *call, size_t unit, size_t multiple)
{
    call->m = multiple * unit + 1;
    call->k = call->m + unit;
    call->n = call->k + unit;
    call->a = (blas_matrix){.leading = call->k};
    call->b = call->c = (blas_matrix){.leading = call->n};
}

/* Sizes that get the direct GEMM, and that span several tiles if the tuning allows. */
static clarion_status choose_direct_sizes(clarion_queue *queue, blas_call *call,
                                          clarion_message *error)
{
    bool is_indirect = true;
    for (size_t unit = 32; unit >= 2 && is_indirect; unit /= 2) {
        set_sizes(call, unit, 1);
        TRY(blas_is_indirect(queue, call, &is_indirect, error));
    }
    return is_indirect ? FAIL(error, CLARION_ERR_DEVICE, "no trial is small enough") : CLARION_OK;
}

/*
 * The smallest sizes that get the indirect GEMM. A size that is one past a multiple of the largest
 * tile is padded to a different one by each smaller tile, so the trial shows any mix-up of a
 * tuning's tile sizes.
 */
static clarion_status choose_indirect_sizes(clarion_queue *queue, blas_call *call,
                                            clarion_message *error)
{
    enum { MAX_MULTIPLE = 32 };
    bool is_indirect = false;
    for (size_t multiple = 1; multiple <= MAX_MULTIPLE && !is_indirect; multiple++) {
        set_sizes(call, BLAS_LARGEST_TILE, multiple);
        TRY(blas_is_indirect(queue, call, &is_indirect, error));
    }
    return is_indirect ? CLARION_OK : FAIL(error, CLARION_ERR_DEVICE, "no trial is large enough");
}

clarion_status blas_check(clarion_queue *queue, blas_routine routine, clarion_dtype dtype,
                          clarion_message *error)
{
    trial t = {.call = {.dtype = dtype, .batch = routine == BLAS_BATCHED ? 3 : 1},
               .item_size = (size_t)dtype_size(dtype)};
    TRY(routine == BLAS_INDIRECT ? choose_indirect_sizes(queue, &t.call, error)
                                 : choose_direct_sizes(queue, &t.call, error));
    t.host = calloc(t.call.batch * t.call.k * t.call.n, t.item_size);
    signals_save(); /* CLBlast compiles a routine on its first call, which is this one. */
    clarion_status status = t.host ? run_trial(queue, &t, error) : FAIL_MEMORY(error);
    signals_restore();
    for (size_t i = 0; i < COUNT_OF(t.buffers); i++)
        buffer_destroy(queue, t.buffers[i]);
    free(t.host);
    return status;
}
