#include "onnxruntime/run/compile_watch.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

enum { PATIENCE_MILLISECONDS = 2000 };

static int64_t milliseconds_now(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void compile_log_open(compile_log *log, const OrtLogger *logger, FILE *report,
                      const clarion_setting *cache)
{
    const void *table = NULL;
    if (clarion_extension_find("opencl", CLARION_OPENCL_COMPILER, &table) == CLARION_OK)
        log->compiler = table;
    log->logger = logger;
    log->report = report;
    if (strcmp(cache->value, "off") == 0)
        message_set(&log->cache, "The program cache is off: %s.", cache->reason);
    else
        message_set(&log->cache, "The program cache is %.600s.", cache->value);
}

static uint64_t programs_so_far(const compile_log *log)
{
    return log->compiler ? log->compiler->count_programs() : 0;
}

static uint64_t unkept_so_far(const compile_log *log)
{
    return log->compiler ? log->compiler->count_unkept() : 0;
}

compile_watch compile_watch_start(compile_log *log)
{
    return (compile_watch){log, programs_so_far(log), unkept_so_far(log), milliseconds_now(),
                           false};
}

void compile_watch_check(compile_watch *watch)
{
    compile_log *log = watch->log;
    if (watch->has_warned || programs_so_far(log) == watch->first_program ||
        log->unreported_milliseconds + milliseconds_now() - watch->start < PATIENCE_MILLISECONDS)
        return;
    watch->has_warned = true;
    log->unreported_milliseconds = 0;
    ort_log(log->logger, ORT_LOGGING_LEVEL_WARNING,
            "Clarion is compiling kernels for this model and these sizes, which can take a minute. "
            "%s `python -m onnxruntime_ep_clarion prepare MODEL` compiles them ahead of time.",
            log->cache.text);
}

void compile_watch_end(compile_watch *watch)
{
    compile_log *log = watch->log;
    uint64_t programs = programs_so_far(log) - watch->first_program;
    if (programs == 0)
        return;
    if (unkept_so_far(log) != watch->first_unkept)
        REPORT(log->report, "unkept",
               {"reason", "the disk is full or read-only, cache_limit is too small, or the driver "
                          "gives no binary"});
    compile_watch_check(watch);
    int64_t milliseconds = milliseconds_now() - watch->start;
    if (!watch->has_warned)
        log->unreported_milliseconds += milliseconds;
    ort_log(log->logger, ORT_LOGGING_LEVEL_INFO,
            "Clarion compiled %" PRIu64 " program%s in %" PRId64 " ms", programs,
            programs == 1 ? "" : "s", milliseconds);
}
