#include "opencl/trace/event.h"

#include <inttypes.h>

#include "core/json_text.h"
#include "core/message.h"

/* From integers, since a locale may change printf's decimal point. */
static void put_thousandths(FILE *stream, const char *key, int64_t value)
{
    value = max_i64(value, 0);
    fprintf(stream, ",\"%s\":%" PRId64 ".%03" PRId64, key, value / 1000, value % 1000);
}

static void put_text(FILE *stream, const char *key, const char *text)
{
    if (!text)
        return;
    fprintf(stream, ",\"%s\":", key);
    json_quote(stream, text);
}

static void put_count(FILE *stream, const char *key, uint64_t count)
{
    if (count)
        fprintf(stream, ",\"%s\":%" PRIu64, key, count);
}

static void start(FILE *stream, char phase, trace_track track)
{
    fprintf(stream, ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u", phase, track.handle,
            track.thread * ROW_COUNT + track.row);
}

void trace_write_event(FILE *stream, const trace_event *event)
{
    clarion_message joined;
    if (event->op)
        message_set(&joined, "%.900s: %s", event->op, event->name);
    int64_t duration = event->end - event->start;
    start(stream, 'X', event->track);
    put_text(stream, "cat", event->category);
    put_text(stream, "name", event->op ? joined.text : event->name);
    put_thousandths(stream, "ts", event->start);
    put_thousandths(stream, "dur", duration);

    fprintf(stream, ",\"args\":{\"timed\":%s", event->is_untimed ? "false" : "true");
    put_text(stream, "step", event->step);
    put_text(stream, "tensors", event->tensors);
    put_count(stream, "bytes", event->bytes);
    double rate = duration > 0 ? 1000 * (double)event->bytes / (double)duration : 0;
    if (rate > 0 && rate < 1e18)
        put_thousandths(stream, "GB/s", (int64_t)rate);
    put_count(stream, "work_items", event->items);
    put_count(stream, "group_size", event->group_size);
    fputs("}}", stream);
}

static void write_name(FILE *stream, trace_track track, const char *of_what, const char *name)
{
    start(stream, 'M', track);
    fprintf(stream, ",\"name\":\"%s\",\"args\":{\"name\":", of_what);
    json_quote(stream, name);
    fputs("}}", stream);
}

void trace_write_handle_name(FILE *stream, unsigned handle, const char *name)
{
    write_name(stream, (trace_track){.handle = handle}, "process_name", name);
}

void trace_write_track_name(FILE *stream, trace_track track, const char *what)
{
    clarion_message name;
    message_set(&name, "thread %u: %s", track.thread, what);
    write_name(stream, track, "thread_name", name.text);
}
