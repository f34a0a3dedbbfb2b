#include "opencl/jit/program.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/jit/state.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/signals.h"

enum { MAX_CONTEXT_DEVICES = 64 };

struct unsaved_program {
    unsaved_program *next;
    cl_program program;
    char key[];
};

static atomic_uint_least64_t program_count, unkept_count;

static uint64_t count_programs(void)
{
    return program_count;
}

static uint64_t count_unkept(void)
{
    return unkept_count + disk_cache_count_lost();
}

const clarion_opencl_compiler_table compiler_extension = {sizeof compiler_extension, count_programs,
                                                          count_unkept};

/*
 * Without -w, some drivers print their warnings to the host's stderr. Forced inlining happens even
 * without the optimiser, and leaves notes in the code that Oclgrind cannot run.
 * These options are part of a tuning file's key, so changing them loses users' saved tunings.
 */
static const char *build_options(const device_facts *d)
{
    return d->needs[WORKAROUND_NO_OPTIMISER]
               ? "-cl-std=CL1.2 -w -cl-opt-disable -Dalways_inline=unused"
               : "-cl-std=CL1.2 -w";
}

static cl_int build(cl_program program, const device_facts *d)
{
    /* _OPENCL_H_ is the include guard of opencl-c.h. See cl/lib/pocl.cl. */
    char options[128];
    snprintf(options, sizeof options, "%s%s", build_options(d),
             d->needs[WORKAROUND_SKIP_POCL_HEADER] ? " -D_OPENCL_H_ -DSKIPS_OPENCL_HEADER" : "");
    return clBuildProgram(program, 1, &d->id, options, NULL, NULL);
}

char *program_cache_key(const device_facts *d, const char *subject)
{
    /* This variable makes PoCL compile for another CPU, and shows in none of its answers. */
    const char *target = getenv("POCL_KERNELLIB_NAME");
    char *key;
    if (asprintf(&key, "%s\n%s\n%s\n%s\n%s\n%s\n%s\n%s", d->platform, d->vendor, d->name,
                 d->version, d->driver, target ? target : "", build_options(d), subject) < 0)
        return NULL;
    return key;
}

/* NULL on a miss, and also if the driver no longer takes the binary. */
static cl_kernel load_cached(const clarion_queue *queue, const char *key, const char *entry)
{
    bytes_view binary;
    void *contents = disk_cache_get(&queue->jit->cache, text_bytes(key), &binary);
    if (!contents)
        return NULL;

    const unsigned char *data = binary.data;
    cl_device_id device = queue->device->id;
    cl_program program =
        clCreateProgramWithBinary(queue->context->cl, 1, &device, &binary.size, &data, NULL, NULL);
    cl_kernel loaded = NULL;
    if (program && build(program, queue->device) == CL_SUCCESS)
        loaded = clCreateKernel(program, entry, NULL);
    if (program)
        clReleaseProgram(program);
    free(contents);

    host_log(queue->context->host, loaded ? CLARION_LOG_DEBUG : CLARION_LOG_INFO,
             loaded ? "loaded %s from the disk cache" : "the driver refused a cached %s", entry);
    return loaded;
}

/*
 * The binary for `device`, to free, or NULL. A caller's context may have other devices too, and the
 * driver then answers for each of them.
 */
static unsigned char *get_binary(cl_program program, cl_device_id device, size_t *size)
{
    cl_device_id devices[MAX_CONTEXT_DEVICES] = {device};
    size_t sizes[MAX_CONTEXT_DEVICES] = {0};
    size_t answer_bytes = 0;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &answer_bytes) !=
        CL_SUCCESS)
        return NULL;
    size_t count = answer_bytes / sizeof *sizes;
    if (count > 1 &&
        clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL) != CL_SUCCESS)
        return NULL;
    size_t ours = 0;
    while (ours < count && devices[ours] != device)
        ours++;
    if (ours == count || sizes[ours] == 0)
        return NULL;

    /* A driver need not skip a null pointer, so each binary that exists gets room. */
    unsigned char *binaries[MAX_CONTEXT_DEVICES] = {0};
    bool has_all = true;
    for (size_t i = 0; i < count && has_all; i++)
        has_all = sizes[i] == 0 || (binaries[i] = malloc(sizes[i]));
    has_all = has_all && clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *binaries,
                                          binaries, NULL) == CL_SUCCESS;
    for (size_t i = 0; i < count; i++)
        if (i != ours || !has_all)
            free(binaries[i]);
    *size = sizes[ours];
    return has_all ? binaries[ours] : NULL;
}

static bool store_cached(const clarion_queue *queue, const char *key, cl_program program)
{
    size_t size;
    unsigned char *binary = get_binary(program, queue->device->id, &size);
    if (!binary)
        return false;
    int failure = disk_cache_put(&queue->jit->cache, text_bytes(key), (bytes_view){binary, size});
    if (failure)
        host_log(queue->context->host, CLARION_LOG_INFO, "cannot write to %s: %s",
                 queue->jit->cache.folder.path, strerror(failure));
    free(binary);
    return !failure;
}

static void save_later(clarion_queue *queue, const char *key, cl_program program)
{
    size_t key_size = strlen(key) + 1;
    unsaved_program *added = malloc(sizeof *added + key_size);
    if (!added || clRetainProgram(program) != CL_SUCCESS) {
        free(added);
        return;
    }
    added->program = program;
    memcpy(added->key, key, key_size);
    _Atomic(unsaved_program *) *head = &queue->jit->unsaved;
    added->next = atomic_load(head);
    while (!atomic_compare_exchange_weak(head, &added->next, added))
        ;
}

unsaved_program *program_take_unsaved(clarion_queue *queue)
{
    return atomic_exchange(&queue->jit->unsaved, NULL);
}

void program_save(const clarion_queue *queue, unsaved_program *list)
{
    for (unsaved_program *next; list; list = next) {
        next = list->next;
        signals_save();
        unkept_count += !store_cached(queue, list->key, list->program);
        signals_restore();
        clReleaseProgram(list->program);
        free(list);
    }
}

static clarion_status fail_to_compile(const clarion_queue *queue, cl_program program, cl_int code,
                                      const char *entry, clarion_message *error)
{
    clarion_status status = cl_fail(error, code, "compiling a kernel");
    cl_device_id device = queue->device->id;
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL) ==
                   CL_SUCCESS) {
        host_log(queue->context->host, CLARION_LOG_INFO, "compiling %s failed:\n%s", entry, log);
        message_append(error, ", for %s: %.600s", entry, log);
    }
    free(log);
    return status;
}

static clarion_status compile(clarion_queue *queue, const char *text, const char *entry,
                              const char *key, cl_kernel *out, clarion_message *error)
{
    cl_int code;
    cl_program program = clCreateProgramWithSource(queue->context->cl, 1, &text, NULL, &code);
    if (!program)
        return cl_fail(error, code, "loading a kernel's source");

    host_log(queue->context->host, CLARION_LOG_DEBUG, "compiling %s", entry);
    program_count++;
    code = build(program, queue->device);
    *out = code == CL_SUCCESS ? clCreateKernel(program, entry, &code) : NULL;
    clarion_status status = *out ? CLARION_OK : fail_to_compile(queue, program, code, entry, error);

    if (*out && key)
        save_later(queue, key, program);
    clReleaseProgram(program); /* A kernel keeps its program alive. */
    return status;
}

clarion_status program_build_kernel(clarion_queue *queue, const char *text, const char *entry,
                                    cl_kernel *out, clarion_message *error)
{
    trace_mark mark = trace_mark_now(queue->runtime->trace);
    char *key =
        disk_cache_is_on(&queue->jit->cache) ? program_cache_key(queue->device, text) : NULL;
    signals_save();
    *out = key ? load_cached(queue, key, entry) : NULL;
    bool is_cached = *out != NULL;
    clarion_status status = is_cached ? CLARION_OK : compile(queue, text, entry, key, out, error);
    signals_restore();
    trace_compile(&mark, is_cached ? "load" : "compile", entry);
    free(key);
    return status;
}
