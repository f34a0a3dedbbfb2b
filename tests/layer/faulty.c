/* A driver that fails when a test tells it to, and counts what is held. See controls.h. */
#include <stdatomic.h>
#include <string.h>

#include "core/util.h"
#include "layer/controls.h"
#include "layer/ledger.h"

static cl_icd_dispatch below;

static _Atomic driver_fault armed;
static atomic_long countdown;
static _Atomic cl_int fault_code;
static const char *_Atomic struck;

static void arm(driver_fault fault, long spared, int code)
{
    armed = DRIVER_IS_SOUND;
    countdown = spared;
    fault_code = code;
    struck = NULL;
    armed = fault;
}

static const char *victim(void)
{
    return struck;
}

static bool is_its_turn(const char *function)
{
    if (countdown-- != 0)
        return false;
    struck = function;
    return true;
}

static bool is_lost(void)
{
    return armed == DRIVER_IS_LOST && struck;
}

/* The code with which this call must fail, or CL_SUCCESS. */
static cl_int refusal(const char *function)
{
    if (armed == DRIVER_RESETS && struck && strcmp(function, "clCreateCommandQueue") == 0)
        return fault_code;
    bool counts_calls = armed == DRIVER_REFUSES || armed == DRIVER_IS_LOST;
    return counts_calls && (is_its_turn(function) || is_lost()) ? fault_code : CL_SUCCESS;
}

#define FAIL_IN_TURN(function)                                                                     \
    do {                                                                                           \
        cl_int refused = refusal(#function);                                                       \
        if (refused != CL_SUCCESS)                                                                 \
            return refused;                                                                        \
    } while (0)

/* Commands. */

#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event

static cl_int hold_event(cl_int status, const cl_event *event)
{
    if (status == CL_SUCCESS && event)
        ledger_hold(*event);
    return status;
}

static cl_int inherited_abort(cl_uint wait_count, const cl_event *waits)
{
    for (cl_uint i = 0; i < wait_count; i++)
        if (ledger_abort_of(waits[i]) != CL_SUCCESS)
            return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    return CL_SUCCESS;
}

static cl_int abort_for(const char *function, cl_uint wait_count, const cl_event *waits)
{
    bool aborts = armed == DRIVER_ABORTS || armed == DRIVER_SPREADS || armed == DRIVER_RESETS;
    return aborts && is_its_turn(function) ? fault_code : inherited_abort(wait_count, waits);
}

/* A marker stands in for the command. */
static cl_int queue_aborted(cl_command_queue queue, cl_int code, EVENT_PARAMETERS)
{
    cl_int status =
        hold_event(below.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event), event);
    if (status == CL_SUCCESS && event)
        ledger_set_abort(*event, code);
    return status;
}

static cl_int CL_API_CALL marker(cl_command_queue queue, EVENT_PARAMETERS)
{
    FAIL_IN_TURN(clEnqueueMarkerWithWaitList);
    return hold_event(below.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event), event);
}

static cl_int CL_API_CALL barrier(cl_command_queue queue, EVENT_PARAMETERS)
{
    FAIL_IN_TURN(clEnqueueBarrierWithWaitList);
    if (armed == DRIVER_SPREADS && struck)
        return queue_aborted(queue, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, wait_count, waits,
                             event);
    return hold_event(below.clEnqueueBarrierWithWaitList(queue, wait_count, waits, event), event);
}

static void *CL_API_CALL map(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             cl_map_flags flags, size_t offset, size_t bytes, EVENT_PARAMETERS,
                             cl_int *status)
{
    cl_int code = refusal("clEnqueueMapBuffer");
    if (code != CL_SUCCESS || !ledger_use(buffer, queue))
        return refuse_object(code != CL_SUCCESS ? code : CL_MEM_OBJECT_ALLOCATION_FAILURE, status);
    void *data = below.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, wait_count,
                                          waits, event, status);
    if (data && event)
        ledger_hold(*event);
    return data;
}

/*
 * The real buffer goes only once it is unmapped. So an aborted command still does that, and on a
 * lost device so does the last try, which asks for no event.
 */
static cl_int CL_API_CALL unmap(cl_command_queue queue, cl_mem buffer, void *data, EVENT_PARAMETERS)
{
    cl_int code = refusal("clEnqueueUnmapMemObject");
    if (is_lost() && !event)
        below.clEnqueueUnmapMemObject(queue, buffer, data, 0, NULL, NULL);
    if (code != CL_SUCCESS)
        return code;
    code = abort_for("clEnqueueUnmapMemObject", wait_count, waits);
    cl_int status = hold_event(
        below.clEnqueueUnmapMemObject(queue, buffer, data, wait_count, waits, event), event);
    if (status == CL_SUCCESS && event)
        ledger_set_abort(*event, code);
    return status;
}

/* What this thread has set since its last launch, as far as it could be buffers. */
static _Thread_local const void *arguments[256];
static _Thread_local size_t argument_count;

static cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size,
                                       const void *value)
{
    FAIL_IN_TURN(clSetKernelArg);
    if (index == 0)
        argument_count = 0;
    if (value && size == sizeof(cl_mem) && argument_count < COUNT_OF(arguments))
        memcpy(&arguments[argument_count++], value, size);
    return below.clSetKernelArg(kernel, index, size, value);
}

static bool use_arguments(cl_command_queue queue)
{
    for (size_t i = 0; i < argument_count; i++)
        if (!ledger_use(arguments[i], queue))
            return false;
    return true;
}

/* Waits. A lost device has stopped, so there they fail only after the real work has. */

static cl_int CL_API_CALL finish(cl_command_queue queue)
{
    cl_int code = refusal("clFinish");
    if (code != CL_SUCCESS && !is_lost())
        return code;
    cl_int status = below.clFinish(queue);
    ledger_note_finish(queue);
    return code != CL_SUCCESS ? code : status;
}

static cl_int CL_API_CALL wait_for_events(cl_uint count, const cl_event *events)
{
    cl_int code = refusal("clWaitForEvents");
    if (code != CL_SUCCESS && !is_lost())
        return code;
    cl_int status = below.clWaitForEvents(count, events);
    if (status == CL_SUCCESS)
        status = inherited_abort(count, events);
    return code != CL_SUCCESS ? code : status;
}

/*
 * While a fault is armed, this waits for the command first. Polling then takes the same number of
 * calls in each run, so that counting reaches every call after it.
 */
static cl_int CL_API_CALL get_event_info(cl_event event, cl_event_info name, size_t capacity,
                                         void *out, size_t *size_out)
{
    FAIL_IN_TURN(clGetEventInfo);
    if (armed != DRIVER_IS_SOUND && !struck)
        below.clWaitForEvents(1, &event);
    cl_int status = below.clGetEventInfo(event, name, capacity, out, size_out);
    if (status != CL_SUCCESS || name != CL_EVENT_COMMAND_EXECUTION_STATUS || !out ||
        *(cl_int *)out != CL_COMPLETE)
        return status;
    cl_command_queue queue = NULL;
    below.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL);
    *(cl_int *)out = queue && ledger_is_in_use(queue) ? CL_RUNNING : ledger_abort_of(event);
    return status;
}

/* Buffers start as rubbish, so that a result that was never computed cannot be right by chance. */
static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t bytes,
                                        void *host, cl_int *status)
{
    cl_int code = refusal("clCreateBuffer");
    if (code != CL_SUCCESS)
        return refuse_object(code, status);
    cl_mem buffer = create_dirty_buffer(context, flags, bytes, host, status);
    ledger_hold(buffer);
    if (ledger_add_buffer(buffer, bytes))
        return buffer;
    ledger_release(buffer, "clCreateBuffer");
    below.clReleaseMemObject(buffer);
    return refuse_object(CL_MEM_OBJECT_ALLOCATION_FAILURE, status);
}

/* The rest. */

#define UNWRAP(...) __VA_ARGS__
#define QUERY(function, parameters, values)                                                        \
    static cl_int CL_API_CALL faulty_##function(UNWRAP parameters)                                 \
    {                                                                                              \
        FAIL_IN_TURN(function);                                                                    \
        return below.function(UNWRAP values);                                                      \
    }
#define MAKER(type, function, parameters, values)                                                  \
    static type CL_API_CALL faulty_##function(UNWRAP parameters, cl_int *status)                   \
    {                                                                                              \
        cl_int code = refusal(#function);                                                          \
        type made = code ? refuse_object(code, status) : below.function(UNWRAP values, status);    \
        ledger_hold(made);                                                                         \
        return made;                                                                               \
    }
#define WORK(function, blocks, fits, parameters, values)                                           \
    static cl_int CL_API_CALL faulty_##function(cl_command_queue queue, UNWRAP parameters,         \
                                                EVENT_PARAMETERS)                                  \
    {                                                                                              \
        FAIL_IN_TURN(function);                                                                    \
        if (!(fits))                                                                               \
            return CL_MEM_OBJECT_ALLOCATION_FAILURE;                                               \
        cl_int code = (blocks) ? CL_SUCCESS : abort_for(#function, wait_count, waits);             \
        if (code != CL_SUCCESS)                                                                    \
            return queue_aborted(queue, code, wait_count, waits, event);                           \
        return hold_event(below.function(queue, UNWRAP values, wait_count, waits, event), event);  \
    }
#define COUNTED(kind, type)                                                                        \
    static cl_int CL_API_CALL faulty_clRetain##kind(type object)                                   \
    {                                                                                              \
        FAIL_IN_TURN(clRetain##kind);                                                              \
        ledger_hold(object);                                                                       \
        return below.clRetain##kind(object);                                                       \
    }                                                                                              \
    static cl_int CL_API_CALL faulty_clRelease##kind(type object)                                  \
    {                                                                                              \
        ledger_release(object, "clRelease" #kind);                                                 \
        cl_int status = below.clRelease##kind(object);                                             \
        FAIL_IN_TURN(clRelease##kind);                                                             \
        return status;                                                                             \
    }
#include "layer/calls.def"

static void intercept(cl_icd_dispatch *table)
{
    recycle_programs(table);
    below = *table;
    table->clEnqueueMarkerWithWaitList = marker;
    table->clEnqueueBarrierWithWaitList = barrier;
    table->clEnqueueMapBuffer = map;
    table->clEnqueueUnmapMemObject = unmap;
    table->clSetKernelArg = set_argument;
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
    table->clGetEventInfo = get_event_info;
    table->clCreateBuffer = create_buffer;
#define QUERY(function, ...) table->function = faulty_##function;
#define MAKER(type, function, ...) QUERY(function, )
#define WORK(function, ...) QUERY(function, )
#define COUNTED(kind, type) QUERY(clRetain##kind, ) QUERY(clRelease##kind, )
#include "layer/calls.def"
}

const imitation faulty = {.name = "faulty", .intercept = intercept};

EXPORTED const fault_controls imitation_fault_controls = {arm, victim, ledger_limit_memory,
                                                          ledger_references, stop_recycling};
