#include "opencl/ops/gemm/clblast/call.h"

#include <clblast_c.h>

#include "opencl/runtime/command.h"

/* A failed allocation may show as CL_OUT_OF_RESOURCES, or as CLBlast's code for std::bad_alloc. */
static bool may_lack_memory(CLBlastStatusCode code)
{
    return cl_is_out_of_memory(code) || code == CLBlastOpenCLOutOfResources ||
           code == CLBlastUnexpectedError;
}

static clarion_status check_code(CLBlastStatusCode code, const char *routine,
                                 clarion_message *error)
{
    if (code == CLBlastSuccess)
        return CLARION_OK;
    return FAIL(error, may_lack_memory(code) ? CLARION_ERR_MEMORY : CLARION_ERR_DEVICE,
                "%s failed with status %d", routine, (int)code);
}

static CLBlastTranspose transposition(const blas_matrix *m)
{
    return m->is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/* The arguments that every routine starts with, and those for a matrix. */
#define LEADING_ARGUMENTS(call)                                                                    \
    CLBlastLayoutRowMajor, transposition(&(call)->a), transposition(&(call)->b), (call)->m,        \
        (call)->n, (call)->k
#define MATRIX(m) (m).memory, (m).offset, (m).leading

/* Call the routine for the dtype, with `ARGUMENTS(one, zero)` in that dtype. */
#define FOR_DTYPE(dtype, routine, ARGUMENTS)                                                       \
    ((dtype) == CLARION_F32   ? CLBlastS##routine(ARGUMENTS(1, 0))                                 \
     : (dtype) == CLARION_F64 ? CLBlastD##routine(ARGUMENTS(1, 0))                                 \
     : (dtype) == CLARION_C64 ? CLBlastC##routine(ARGUMENTS(c64_one, c64_zero))                    \
                              : CLBlastZ##routine(ARGUMENTS(c128_one, c128_zero)))

static const cl_float2 c64_one = {{1, 0}}, c64_zero = {{0, 0}};
static const cl_double2 c128_one = {{1, 0}}, c128_zero = {{0, 0}};

static clarion_status find_scratch_bytes(clarion_queue *queue, const blas_call *call, size_t *bytes,
                                         clarion_message *error)
{
#define SIZE_ARGUMENTS(one, zero)                                                                  \
    LEADING_ARGUMENTS(call), call->a.offset, call->a.leading, call->b.offset, call->b.leading,     \
        call->c.offset, call->c.leading, &queue->runtime->cl, bytes
    return check_code(FOR_DTYPE(call->dtype, GemmTempBufferSize, SIZE_ARGUMENTS),
                      "GemmTempBufferSize", error);
}

clarion_status blas_is_indirect(clarion_queue *queue, const blas_call *call, bool *is_indirect,
                                clarion_message *error)
{
    /*
     * CLBlast has no query for this. But its indirect GEMM asks for scratch memory whenever A has
     * an offset, and its direct GEMM never does.
     */
    blas_call shifted = *call;
    shifted.a.offset = 1;
    size_t bytes = 0;
    TRY(find_scratch_bytes(queue, &shifted, &bytes, error));
    *is_indirect = bytes > 0;
    return CLARION_OK;
}

/* The event is that of a routine's last kernel, which waits for the others. */
static clarion_status record_call(clarion_queue *queue, const trace_mark *mark,
                                  CLBlastStatusCode code, cl_event event, const char *routine,
                                  clarion_message *error)
{
    trace_command(mark, event, &(trace_work){.name = "CLBlast"});
    if (event) {
        pending_add(&queue->runtime->pending, (pending_event){event, .name = routine});
        queue_note_launch(queue);
    }
    return check_code(code, routine, error);
}

static clarion_status run_batch(clarion_queue *queue, const blas_call *call, clarion_message *error)
{
    cl_event event = NULL;
#define BATCH_ARGUMENTS(one, zero)                                                                 \
    LEADING_ARGUMENTS(call), one, MATRIX(call->a), (call->m * call->k), MATRIX(call->b),           \
        (call->k * call->n), zero, MATRIX(call->c), (call->m * call->n), call->batch,              \
        &queue->runtime->cl, &event
    trace_mark mark = trace_mark_queue(queue->runtime->trace, queue->runtime->cl);
    CLBlastStatusCode code = FOR_DTYPE(call->dtype, gemmStridedBatched, BATCH_ARGUMENTS);
    return record_call(queue, &mark, code, event, "GemmStridedBatched", error);
}

/* The padded copies come from our pool, where they are counted and reused. */
static clarion_status run_one(clarion_queue *queue, const blas_call *call, clarion_message *error)
{
    size_t bytes = 0;
    clarion_buffer *copies = NULL;
    cl_event event = NULL;
    TRY(find_scratch_bytes(queue, call, &bytes, error));
    if (bytes > 0)
        TRY(buffer_create(queue, bytes, &copies, error));
#define GEMM_ARGUMENTS(one, zero)                                                                  \
    LEADING_ARGUMENTS(call), one, MATRIX(call->a), MATRIX(call->b), zero, MATRIX(call->c),         \
        &queue->runtime->cl, &event, (copies ? copies->memory : NULL)
    trace_mark mark = trace_mark_queue(queue->runtime->trace, queue->runtime->cl);
    CLBlastStatusCode code = FOR_DTYPE(call->dtype, gemmWithTempBuffer, GEMM_ARGUMENTS);
    buffer_destroy(queue, copies);
    return record_call(queue, &mark, code, event, "Gemm", error);
}

clarion_status blas_run(clarion_queue *queue, const blas_call *call, clarion_message *error)
{
    return call->batch > 1 ? run_batch(queue, call, error) : run_one(queue, call, error);
}
