/* Telling the user, while they wait, that the time goes into compiling kernels. */
#ifndef ONNXRUNTIME_RUN_COMPILE_WATCH_H
#define ONNXRUNTIME_RUN_COMPILE_WATCH_H

#include <clarion/opencl.h>
#include <stdatomic.h>

#include "onnxruntime/base/ort.h"
#include "onnxruntime/base/report.h"

/* A session's. Short stalls add up, since a split model compiles a little in each partition. */
typedef struct compile_log {
    const OrtLogger *logger;
    FILE *report;                                  /* Or NULL. */
    const clarion_opencl_compiler_table *compiler; /* NULL without the OpenCL backend. */
    clarion_message cache;                         /* What becomes of the kernels, as a sentence. */
    atomic_int_least64_t unreported_milliseconds;
} compile_log;

/* `cache` is the device's setting cache_dir. */
void compile_log_open(compile_log *log, const OrtLogger *logger, FILE *report,
                      const clarion_setting *cache);

/* For one stretch of work, such as a run. */
typedef struct compile_watch {
    compile_log *log;
    uint64_t first_program, first_unkept;
    int64_t start;
    bool has_warned;
} compile_watch;

compile_watch compile_watch_start(compile_log *log);

/* Warn, at most once, if the work has compiled and is taking long. Cheap if it has not compiled. */
void compile_watch_check(compile_watch *watch);

/* Call it after the wait, by which drivers have finished compiling. */
void compile_watch_end(compile_watch *watch);

#endif
