/*
 * Devices whose memory is not the host's. Wrapped memory is copied, a mapping is a copy that goes
 * back when it ends, and new buffers hold rubbish.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "layer/layer.h"

/* The host's side of a wrapped buffer, or of a mapping. */
typedef struct shadow {
    struct shadow *next;
    cl_mem memory;
    char *data;
    size_t offset, bytes;
    bool is_mapping, is_owned, goes_back;
} shadow;

static cl_icd_dispatch below;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shadow *shadows;

static void add_shadow(shadow s)
{
    shadow *added = must_allocate(sizeof *added);
    pthread_mutex_lock(&lock);
    s.next = shadows;
    *added = s;
    shadows = added;
    pthread_mutex_unlock(&lock);
}

/* The mapping at `mapped`, or for NULL the wrapped memory. Zeros if there is none. */
static shadow find_shadow(cl_mem memory, const void *mapped, bool removes)
{
    pthread_mutex_lock(&lock);
    shadow **link = &shadows;
    while (*link &&
           ((*link)->memory != memory || ((*link)->is_mapping ? (*link)->data : NULL) != mapped))
        link = &(*link)->next;
    shadow found = *link ? **link : (shadow){0};
    if (removes && *link) {
        free(*link);
        *link = found.next;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static void CL_CALLBACK forget_wrapped(cl_mem memory, void *unused)
{
    (void)unused;
    find_shadow(memory, NULL, true);
}

static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t bytes,
                                        void *host, cl_int *status)
{
    if (!(flags & CL_MEM_USE_HOST_PTR))
        return create_dirty_buffer(context, flags, bytes, host, status);
    flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
    cl_mem memory = below.clCreateBuffer(context, flags, bytes, host, status);
    if (memory) {
        add_shadow((shadow){.memory = memory, .data = host});
        below.clSetMemObjectDestructorCallback(memory, forget_wrapped, NULL);
    }
    return memory;
}

static void *CL_API_CALL map(cl_command_queue queue, cl_mem memory, cl_bool blocking,
                             cl_map_flags flags, size_t offset, size_t bytes, cl_uint wait_count,
                             const cl_event *waits, cl_event *event, cl_int *status)
{
    char *wrapped = find_shadow(memory, NULL, false).data;
    shadow s = {.memory = memory,
                .data = wrapped ? wrapped + offset : must_allocate(bytes),
                .offset = offset,
                .bytes = bytes,
                .is_mapping = true,
                .is_owned = !wrapped,
                .goes_back = flags != CL_MAP_READ};
    cl_int code = below.clEnqueueReadBuffer(queue, memory, blocking, offset, bytes, s.data,
                                            wait_count, waits, event);
    if (code != CL_SUCCESS) {
        free(s.is_owned ? s.data : NULL);
        return refuse_object(code, status);
    }
    add_shadow(s);
    return give_object(s.data, status);
}

static cl_int CL_API_CALL unmap(cl_command_queue queue, cl_mem memory, void *mapped,
                                cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    shadow s = find_shadow(memory, mapped, mapped != NULL);
    if (!s.is_mapping)
        return CL_INVALID_VALUE;
    cl_int code = s.goes_back
                      ? below.clEnqueueWriteBuffer(queue, memory, CL_TRUE, s.offset, s.bytes,
                                                   s.data, wait_count, waits, event)
                      : below.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
    free(s.is_owned ? s.data : NULL);
    return code;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    if (name == CL_DEVICE_TYPE)
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU, capacity, out, size_out);
    if (name == CL_DEVICE_VENDOR_ID)
        return ANSWER(cl_uint, NO_VENDOR, capacity, out, size_out);
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        return ANSWER(cl_bool, CL_FALSE, capacity, out, size_out);
    return below.clGetDeviceInfo(device, name, capacity, out, size_out);
}

static void copy_memory(cl_icd_dispatch *table)
{
    below = *table;
    table->clCreateBuffer = create_buffer;
    table->clEnqueueMapBuffer = map;
    table->clEnqueueUnmapMemObject = unmap;
}

static void become_discrete(cl_icd_dispatch *table)
{
    copy_memory(table);
    table->clGetDeviceInfo = get_device_info;
}

const imitation discrete = {.name = "discrete", .intercept = become_discrete};

/* It says that it shares the host's memory, which does not oblige it to. */
const imitation copying = {.name = "copying", .intercept = copy_memory};
