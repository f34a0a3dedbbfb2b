/* The cases that are more than one op. Most work on the numbers 0 to 63. */
#include <stdlib.h>
#include <string.h>

#include <clarion/dlpack.h>
#include <clarion/opencl.h>
#ifdef HAVE_DLPACK
#include <dlpack/dlpack.h>
#endif

#include "faults/cases.h"

enum { SIDE = 8, COUNT = SIDE * SIDE };

static void count_up(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)i;
}

static clarion_status upload_square(api_state *e, clarion_tensor **t)
{
    count_up(e->host, COUNT);
    return clarion_tensor_from_host(e->device, CLARION_F32, SHAPE(SIDE, SIDE), e->host,
                                    sizeof e->host, t);
}

static void expect_line(api_state *e, const float *values, float slope, float start)
{
    for (int i = 0; i < COUNT; i++)
        e->is_wrong |= values[i] != slope * (float)i + start;
}

static clarion_status read_line(api_state *e, clarion_device *device, clarion_tensor *t,
                                float slope, float start)
{
    float values[COUNT] = {-1};
    TRY(clarion_tensor_read(device, t, values, sizeof values));
    expect_line(e, values, slope, start);
    return CLARION_OK;
}

static clarion_status add_one(clarion_device *device, clarion_tensor *x, clarion_tensor **y)
{
    return clarion_apply_scalar(device, CLARION_OP_ADD, x, clarion_scalar_float(1), y);
}

static clarion_status transfer_behind_a_fence(api_state *e)
{
    clarion_tensor **t = e->tensors;
    bool done;
    count_up(e->host, COUNT);
    TRY(clarion_tensor_create(e->device, CLARION_F32, SHAPE(COUNT), t));
    TRY(clarion_tensor_write_async(e->device, *t, e->host, sizeof e->host));
    TRY(add_one(e->device, *t, t));
    TRY(clarion_device_flush(e->device));
    TRY(clarion_tensor_read_async(e->device, *t, e->host, sizeof e->host));
    TRY(clarion_fence_create(e->device, &e->fence));
    TRY(clarion_fence_poll(e->fence, &done));
    TRY(clarion_fence_wait(e->fence));
    expect_line(e, e->host, 1, 1);
    return CLARION_OK;
}

static clarion_status read_a_transposed_view(api_state *e)
{
    enum { ROWS = 67, COLUMNS = 131 };
    clarion_tensor **t = e->tensors;
    float values[ROWS * COLUMNS];
    count_up(values, COUNT_OF(values));
    TRY(clarion_tensor_from_host(e->device, CLARION_F32, SHAPE(ROWS, COLUMNS), values,
                                 sizeof values, &t[0]));
    TRY(clarion_tensor_view(t[0], (const int64_t[]){COLUMNS, ROWS}, SHAPE(1, COLUMNS), 0, &t[1]));
    TRY(clarion_tensor_read(e->device, t[1], values, sizeof values));
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        int wanted = i % ROWS * COLUMNS + i / ROWS;
        e->is_wrong |= values[i] != (float)wanted;
    }
    return CLARION_OK;
}

static clarion_status wrap_and_map(api_state *e)
{
    clarion_tensor **t = e->tensors;
    float *values = malloc(sizeof e->host);
    if (!values)
        abort();
    count_up(values, COUNT);
    clarion_status status = clarion_tensor_wrap(e->device, CLARION_F32, SHAPE(COUNT), values,
                                                sizeof e->host, free, values, t);
    if (status != CLARION_OK) {
        free(values);
        return status;
    }

    void *mapped;
    TRY(add_one(e->device, t[0], &t[0]));
    TRY(add_one(e->device, t[0], &t[1]));
    for (int i = 0; i < 2; i++) {
        TRY(clarion_tensor_map(e->device, t[i], CLARION_ACCESS_READ_WRITE, &mapped));
        expect_line(e, mapped, 1, (float)(i + 1));
        count_up(mapped, COUNT);
        TRY(clarion_tensor_unmap(e->device, t[i]));
    }
    TRY(clarion_add(e->device, t[0], t[1], &t[1]));
    return read_line(e, e->device, t[1], 2, 0);
}

/* Large enough for huge pages. */
static clarion_status use_a_large_buffer(api_state *e)
{
    clarion_tensor **t = e->tensors;
    count_up(e->host, COUNT);
    TRY(clarion_tensor_create(e->device, CLARION_F32, SHAPE(1 << 19), &t[0]));
    TRY(clarion_tensor_view(t[0], (const int64_t[]){COUNT}, NULL, 1, (1 << 19) - COUNT, &t[1]));
    TRY(clarion_tensor_write(e->device, t[1], e->host, sizeof e->host));
    return read_line(e, e->device, t[1], 1, 0);
}

static clarion_status pass_between_handles(api_state *e)
{
    clarion_tensor **t = e->tensors;
    TRY(clarion_device_open(clarion_device_get_info(e->device)->id,
                            OPTIONS("schedule=cpu", "math=builtin"), &e->sibling));
    TRY(upload_square(e, &t[0]));
    TRY(add_one(e->device, t[0], &t[0]));
    TRY(add_one(e->sibling, t[0], &t[1]));
    TRY(add_one(e->device, t[1], &t[1]));
    TRY(read_line(e, e->sibling, t[1], 1, 3));
    return clarion_device_sync(e->device);
}

static clarion_status copy_to_another_backend(api_state *e)
{
    clarion_tensor **t = e->tensors;
    TRY(clarion_device_open("reference", NULL, &e->sibling));
    TRY(upload_square(e, &t[0]));
    TRY(clarion_to(e->sibling, t[0], CLARION_DTYPE_NONE, true, false, &t[1]));
    TRY(add_one(e->sibling, t[1], &t[2]));
    TRY(read_line(e, e->sibling, t[2], 1, 1));
    return clarion_device_sync(e->device);
}

static clarion_status run_an_expression(api_state *e)
{
    clarion_tensor **t = e->tensors;
    float sum = 0;
    TRY(clarion_expression_parse("y = x * 0.5 + 3; y, reduce_sum(y)", &e->expression));
    TRY(upload_square(e, &t[0]));
    TRY(clarion_expression_run(e->device, e->expression, &t[0], 1, &t[1], 2));
    TRY(clarion_tensor_read(e->device, t[2], &sum, sizeof sum));
    e->is_wrong |= sum != 0.25F * COUNT * (COUNT - 1) + 3 * COUNT;
    return read_line(e, e->device, t[1], 0.5F, 3);
}

static clarion_status use_a_packed_weight(api_state *e)
{
    clarion_tensor **t = e->tensors;
    float twice[SIDE][SIDE] = {{0}};
    for (int i = 0; i < SIDE; i++)
        twice[i][i] = 2;
    TRY(clarion_tensor_from_host(e->device, CLARION_F32, SHAPE(SIDE, SIDE), twice, sizeof twice,
                                 t));
    TRY(clarion_linear_pack(e->device, t[0], &e->weight));
    TRY(upload_square(e, &t[1]));
    TRY(clarion_linear_packed(e->device, t[1], e->weight, NULL, NULL, &t[2]));
    return read_line(e, e->device, t[2], 2, 0);
}

/* On a handle of its own, since others may share this one. */
static clarion_status divide_by_zero(api_state *e)
{
    clarion_tensor **t = e->tensors;
    TRY(clarion_device_open(clarion_device_get_info(e->device)->id, OPTIONS("math=builtin"),
                            &e->sibling));
    TRY(clarion_tensor_from_host(e->sibling, CLARION_I32, SHAPE(2), (int32_t[]){1, 0}, 8, &t[0]));
    TRY(clarion_floor_divide(e->sibling, t[0], t[0], &t[1]));
    clarion_status status = clarion_device_sync(e->sibling);
    e->is_wrong = status == CLARION_OK;
    return status == CLARION_ERR_DIVZERO ? clarion_device_sync(e->sibling) : status;
}

static clarion_status adopt_a_queue_and_a_buffer(api_state *e)
{
    clarion_tensor **t = e->tensors;
    struct _cl_command_queue *queue;
    struct _cl_mem *memory;
    TRY(clarion_opencl_device_get_queue(e->device, NULL, NULL, &queue));
    TRY(clarion_opencl_device_open(queue, OPTIONS("schedule=cpu", "math=builtin"), &e->sibling));
    TRY(upload_square(e, &t[0]));
    TRY(clarion_opencl_tensor_get_buffer(e->device, t[0], CLARION_ACCESS_READ, &memory));
    TRY(clarion_opencl_tensor_wrap(e->sibling, CLARION_F32, (const int64_t[]){COUNT}, NULL, 1, 0,
                                   memory, &t[1]));
    TRY(add_one(e->sibling, t[1], &t[2]));
    return read_line(e, e->sibling, t[2], 1, 1);
}

#ifdef HAVE_DLPACK
static clarion_status pass_through_dlpack(api_state *e)
{
    clarion_tensor **t = e->tensors;
    DLManagedTensor *managed;
    TRY(upload_square(e, &t[0]));
    TRY(clarion_dlpack_export(e->device, t[0], CLARION_DLPACK_OPENCL, &managed));
    clarion_status status = clarion_dlpack_import(e->device, managed, &t[1]);
    if (status != CLARION_OK) {
        managed->deleter(managed);
        return status;
    }
    TRY(add_one(e->device, t[1], &t[2]));
    clarion_tensor_release(t[1]); /* This waits, and leaves any failure to the read. */
    t[1] = NULL;
    return read_line(e, e->device, t[2], 1, 1);
}

static clarion_status import_every_other_element(api_state *e)
{
    static _Thread_local float values[2 * COUNT];
    static _Thread_local DLManagedTensor managed;
    static int64_t count = COUNT, stride = 2;
    clarion_tensor **t = e->tensors;
    void *mapped;
    count_up(values, 2 * COUNT);
    managed = (DLManagedTensor){
        .dl_tensor = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &count, &stride, 0}};
    TRY(clarion_dlpack_import(e->device, &managed, &t[0]));
    TRY(add_one(e->device, t[0], &t[0]));
    TRY(clarion_tensor_map(e->device, t[0], CLARION_ACCESS_READ_WRITE, &mapped));
    for (size_t i = 0; i < COUNT; i++)
        values[2 * i] += 1;
    TRY(clarion_tensor_unmap(e->device, t[0]));
    TRY(add_one(e->device, t[0], &t[1]));
    clarion_tensor_release(t[0]);
    t[0] = NULL;
    return read_line(e, e->device, t[1], 2, 3);
}
#endif

const fault_case api_cases[] = {
    {"queued transfers", .api = transfer_behind_a_fence},
    {"a transposed copy", .api = read_a_transposed_view},
    {"wrapping and mapping", .api = wrap_and_map},
    {"a large buffer", .api = use_a_large_buffer},
    {"two handles", .api = pass_between_handles},
    {"another backend", .api = copy_to_another_backend},
    {"an expression", .api = run_an_expression},
    {"a packed weight", .api = use_a_packed_weight},
    {"a deferred error", .api = divide_by_zero},
    {"a caller's queue", .api = adopt_a_queue_and_a_buffer},
#ifdef HAVE_DLPACK
    {"DLPack", .api = pass_through_dlpack},
    {"an import with gaps", .api = import_every_other_element},
#endif
};
const int api_case_count = COUNT_OF(api_cases);
