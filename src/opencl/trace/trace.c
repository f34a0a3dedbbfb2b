/*
 * A command's times are known only once it has ended, so commands wait in a list, in order. A
 * closed span joins the same list, so it is written after the commands that decide its start and
 * end.
 */
#include "opencl/trace/trace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "opencl/trace/event.h"
#include "opencl/trace/file.h"

/* A host that never waits has its trace written after this many commands. */
enum { COLLECT_EVERY = 1024 };

typedef struct record record;

/* A command, or a span. */
struct record {
    record *next;
    record *parent; /* The span that it is in. It stays until its children are written. */
    trace_event shown;

    /* Of a command. */
    cl_event event;
    trace_mark mark;
    double grid_share;

    /* Of a span. A grid counts once, however many launches it takes. */
    size_t commands;
    bool is_op, is_open;
    char text[];
};

/* A host thread's open spans on this queue. */
typedef struct thread_state {
    struct thread_state *next;
    unsigned thread;
    record *innermost;
} thread_state;

struct queue_trace {
    pthread_mutex_t lock;
    const clarion_host *host;
    trace_file *file;
    unsigned handle;
    bool has_stopped;
    thread_state *threads;
    record *oldest, **end;
    size_t added;

    bool has_clock_offset;
    uint64_t clock_offset; /* From the device's clock to the host's, modulo 2^64. */

    FILE *unwritten; /* Events that are not in the file yet. */
    char *unwritten_text;
    size_t unwritten_size;
};

int64_t trace_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The caller of the functions from here to trace_collect() holds the lock. */

static void stop(queue_trace *trace, const char *cause)
{
    if (!trace->has_stopped)
        host_log(trace->host, CLARION_LOG_WARNING, "the trace in %s ends here: %s",
                 trace_file_name(trace->file), cause);
    trace->has_stopped = true;
}

static void write_out(queue_trace *trace)
{
    if (fflush(trace->unwritten) != 0 || ferror(trace->unwritten))
        stop(trace, "out of host memory");
    if (!trace->has_stopped && trace->unwritten_size > 0) {
        int failure = trace_file_append(trace->file, trace->unwritten_text, trace->unwritten_size);
        if (failure)
            stop(trace, strerror(failure));
    }
    rewind(trace->unwritten);
}

/* NULL once the trace has stopped. */
static thread_state *own_thread(queue_trace *trace)
{
    static const char *const rows[ROW_COUNT] = {"regions", "ops", "kernels and transfers"};
    static atomic_uint threads_seen;
    static _Thread_local unsigned thread;
    if (trace->has_stopped)
        return NULL;
    if (!thread)
        thread = atomic_fetch_add(&threads_seen, 1) + 1;
    for (thread_state *t = trace->threads; t; t = t->next)
        if (t->thread == thread)
            return t;

    thread_state *added = malloc(sizeof *added);
    if (!added) {
        stop(trace, "out of host memory");
        return NULL;
    }
    *added = (thread_state){trace->threads, thread, NULL};
    trace->threads = added;
    trace_write_track_name(trace->unwritten, (trace_track){0, thread, 0}, "compiles");
    for (trace_row row = 0; row < ROW_COUNT; row++)
        trace_write_track_name(trace->unwritten, (trace_track){trace->handle, thread, row},
                               rows[row]);
    return added;
}

/* A new record inside the calling thread's innermost span, or NULL. */
static record *record_create(queue_trace *trace, const thread_state *t, size_t text_size)
{
    record *r = t ? calloc(1, sizeof *r + text_size) : NULL;
    if (!r) {
        stop(trace, "out of host memory");
        return NULL;
    }
    r->parent = t->innermost;
    r->shown.track = (trace_track){trace->handle, t->thread, ROW_COMMANDS};
    return r;
}

static void release(cl_event event)
{
    if (event)
        clReleaseEvent(event);
}

static void add(queue_trace *trace, record *r)
{
    *trace->end = r;
    trace->end = &r->next;
}

/* The op that the host called. The ops nested in it are run by its composite rule. */
static const record *outermost_op(const record *span)
{
    const record *op = NULL;
    for (; span && span->is_op; span = span->parent)
        op = span;
    return op;
}

/* 0 if the driver does not say. Mesa 22.3's Rusticl has no clock, and answers 0, 1, 2 and 3. */
static cl_ulong device_time(cl_event event, cl_profiling_info which)
{
    enum { LEAST_REAL_TIME = 4 };
    cl_ulong time = 0;
    if (!event || clGetEventProfilingInfo(event, which, sizeof time, &time, NULL) != CL_SUCCESS)
        return 0;
    return time < LEAST_REAL_TIME ? 0 : time;
}

static void time_command(queue_trace *trace, record *r)
{
    const trace_mark *mark = &r->mark;
    cl_ulong start = device_time(r->event, CL_PROFILING_COMMAND_START);
    cl_ulong end = device_time(r->event, CL_PROFILING_COMMAND_END);
    cl_ulong before = device_time(mark->before, CL_PROFILING_COMMAND_END);
    r->shown.start = r->shown.end = mark->host_time;
    r->shown.is_untimed = start == 0 || end < start;
    if (r->shown.is_untimed)
        return;
    if (before > 0 && before < start)
        start = before;

    /* OpenCL 1.2 cannot read both clocks at once, but the first enqueue has a time on each. */
    if (!trace->has_clock_offset) {
        cl_ulong queued =
            device_time(mark->before ? mark->before : r->event, CL_PROFILING_COMMAND_QUEUED);
        trace->clock_offset =
            (uint64_t)mark->host_time - (queued > 0 && queued < start ? queued : start);
        trace->has_clock_offset = true;
    }
    r->shown.start = max_i64((int64_t)(start + trace->clock_offset), 0);
    r->shown.end = max_i64((int64_t)(end + trace->clock_offset), 0);
}

static void write_command(queue_trace *trace, record *r)
{
    time_command(trace, r);
    for (record *span = r->parent; span; span = span->parent) {
        span->shown.start = min_i64(span->shown.start, r->shown.start);
        span->shown.end = max_i64(span->shown.end, r->shown.end);
        span->shown.is_untimed |= r->shown.is_untimed;
    }

    const record *op = outermost_op(r->parent);
    if (r->parent && op) {
        r->shown.op = op->shown.name;
        r->shown.step = r->parent != op ? r->parent->shown.name : NULL;
        r->shown.tensors = r->parent->shown.tensors;
        if (r->parent->commands == 1 && r->grid_share > 0)
            r->shown.bytes = (uint64_t)(r->grid_share * (double)r->parent->shown.bytes);
    }
    trace_write_event(trace->unwritten, &r->shown);
}

/*
 * Whether a record can be written. A failed command counts as ended. One whose op is still open
 * must wait, since the op's bytes are shown only on a command that is its only one.
 */
static bool is_settled(const record *r)
{
    if (!r->event)
        return true;
    if (r->parent && r->parent->is_op && r->parent->is_open)
        return false;
    cl_int state;
    return clGetEventInfo(r->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                          NULL) != CL_SUCCESS ||
           state <= CL_COMPLETE;
}

static void collect(queue_trace *trace, bool takes_all)
{
    while (trace->oldest && (takes_all || is_settled(trace->oldest))) {
        record *r = trace->oldest;
        trace->oldest = r->next;
        if (r->event)
            write_command(trace, r);
        else if (!r->is_op || outermost_op(r) == r)
            trace_write_event(trace->unwritten, &r->shown);
        release(r->event);
        release(r->mark.before);
        free(r);
    }
    if (!trace->oldest)
        trace->end = &trace->oldest;
    write_out(trace);
}

static void close_span(queue_trace *trace, thread_state *t)
{
    record *span = t->innermost;
    t->innermost = span->parent;
    span->is_open = false;
    if (span->commands == 0) {
        free(span);
        return;
    }
    add(trace, span);
    /* Its commands are all written, and the host may never wait again, so write it now. */
    if (trace->oldest == span)
        collect(trace, false);
}

void trace_collect(queue_trace *trace)
{
    if (!trace)
        return;
    pthread_mutex_lock(&trace->lock);
    collect(trace, false);
    pthread_mutex_unlock(&trace->lock);
}

trace_mark trace_mark_queue(queue_trace *trace, cl_command_queue queue)
{
    trace_mark mark = trace_mark_now(trace);
    if (trace && clEnqueueMarkerWithWaitList(queue, 0, NULL, &mark.before) != CL_SUCCESS)
        mark.before = NULL;
    return mark;
}

static void describe_command(record *r, const trace_work *work)
{
    r->shown.category = work->is_transfer ? "transfer" : "kernel";
    r->shown.name = work->name;
    r->shown.bytes = work->bytes;
    r->shown.items = work->items;
    r->shown.group_size = work->group_size;
    if (!work->is_transfer)
        r->grid_share = work->grid_items ? (double)work->items / (double)work->grid_items : 1;
    for (record *span = r->parent; span; span = span->parent)
        span->commands += work->first_item == 0;
}

void trace_command(const trace_mark *mark, cl_event event, const trace_work *work)
{
    queue_trace *trace = mark->trace;
    if (!trace || !event || !work->name) {
        release(mark->before);
        return;
    }
    pthread_mutex_lock(&trace->lock);
    record *r = record_create(trace, own_thread(trace), 0);
    if (r && clRetainEvent(event) == CL_SUCCESS) {
        r->event = event;
        r->mark = *mark;
        describe_command(r, work);
        add(trace, r);
        if (++trace->added % COLLECT_EVERY == 0)
            collect(trace, false);
    } else {
        stop(trace, "the driver would not keep an event");
        release(mark->before);
        free(r);
    }
    pthread_mutex_unlock(&trace->lock);
}

void trace_compile(const trace_mark *mark, const char *verb, const char *kernel_name)
{
    queue_trace *trace = mark->trace;
    if (!trace)
        return;
    clarion_message name;
    message_set(&name, "%s %s", verb, kernel_name);
    trace_event event = {
        .category = "compile", .name = name.text, .start = mark->host_time, .end = trace_clock()};

    pthread_mutex_lock(&trace->lock);
    const thread_state *t = own_thread(trace);
    if (t) {
        const record *op = outermost_op(t->innermost);
        event.track.thread = t->thread;
        event.op = op ? op->shown.name : NULL;
        trace_write_event(trace->unwritten, &event);
        write_out(trace);
    }
    pthread_mutex_unlock(&trace->lock);
}

void trace_begin(queue_trace *trace, const clarion_trace_span *given)
{
    if (!trace)
        return;
    size_t name_size = strlen(given->name) + 1;
    size_t tensors_size = given->tensors ? strlen(given->tensors) + 1 : 0;

    pthread_mutex_lock(&trace->lock);
    thread_state *t = own_thread(trace);
    record *span = record_create(trace, t, name_size + tensors_size);
    if (span) {
        span->is_op = given->tensors != NULL;
        span->is_open = true;
        span->shown.track.row = span->is_op ? ROW_OPS : ROW_REGIONS;
        span->shown.category = span->is_op ? "op" : "region";
        span->shown.name = memcpy(span->text, given->name, name_size);
        if (given->tensors)
            span->shown.tensors = memcpy(span->text + name_size, given->tensors, tensors_size);
        span->shown.bytes = given->bytes;
        span->shown.start = INT64_MAX;
        t->innermost = span;
    }
    pthread_mutex_unlock(&trace->lock);
}

void trace_end(queue_trace *trace)
{
    if (!trace)
        return;
    pthread_mutex_lock(&trace->lock);
    thread_state *t = own_thread(trace);
    if (t && t->innermost)
        close_span(trace, t);
    pthread_mutex_unlock(&trace->lock);
}

clarion_status trace_create(const clarion_host *host, const char *path, const char *device,
                            queue_trace **out, clarion_message *error)
{
    static atomic_uint handles_seen;
    trace_file *file;
    TRY(trace_file_open(path, &file, error));

    queue_trace *trace = calloc(1, sizeof *trace);
    if (trace)
        trace->unwritten = open_memstream(&trace->unwritten_text, &trace->unwritten_size);
    if (!trace || !trace->unwritten) {
        free(trace);
        trace_file_close(file);
        return FAIL_MEMORY(error);
    }
    pthread_mutex_init(&trace->lock, NULL);
    trace->host = host;
    trace->file = file;
    trace->handle = atomic_fetch_add(&handles_seen, 1) + 1;
    trace->end = &trace->oldest;
    *out = trace;

    clarion_message name;
    message_set(&name, "%s, handle %u", device, trace->handle);
    trace_write_handle_name(trace->unwritten, trace->handle, name.text);
    return CLARION_OK;
}

const char *trace_path(const queue_trace *trace)
{
    return trace_file_name(trace->file);
}

void trace_destroy(queue_trace *trace)
{
    if (!trace)
        return;
    for (thread_state *t = trace->threads, *next; t; t = next) {
        next = t->next;
        while (t->innermost)
            close_span(trace, t);
        free(t);
    }
    collect(trace, true);
    fclose(trace->unwritten);
    free(trace->unwritten_text);
    trace_file_close(trace->file);
    pthread_mutex_destroy(&trace->lock);
    free(trace);
}
