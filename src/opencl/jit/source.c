#include "opencl/jit/source.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "opencl/jit/state.h"

#define INCLUDE_PREFIX "#include \""

void source_open(source *s, const clarion_queue *queue)
{
    *s = (source){.queue = queue};
    s->stream = open_memstream(&s->text, &s->length);
    if (!s->stream)
        s->status = FAIL_MEMORY(&s->failure);
}

clarion_status source_finish(source *s, clarion_message *error)
{
    if (s->stream) {
        bool is_cut_short = ferror(s->stream);
        if (fclose(s->stream) != 0 || is_cut_short || !s->text)
            s->status = FAIL_MEMORY(&s->failure);
    }
    if (s->status != CLARION_OK)
        *error = s->failure;
    return s->status;
}

PRINTF_LIKE(2, 0) static void print(source *s, const char *format, va_list arguments)
{
    if (s->status == CLARION_OK && vfprintf(s->stream, format, arguments) < 0)
        s->status = FAIL_MEMORY(&s->failure);
}

void source_printf(source *s, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(s, format, arguments);
    va_end(arguments);
}

void source_define(source *s, const char *name, const char *format, ...)
{
    source_printf(s, "#define %s ", name);
    va_list arguments;
    va_start(arguments, format);
    print(s, format, arguments);
    va_end(arguments);
    source_printf(s, "\n");
}

void source_define_int(source *s, const char *name, int64_t value)
{
    source_define(s, name, "%" PRId64, value);
}

const char *source_type_name(clarion_dtype type)
{
    return type == CLARION_BOOL ? "b8" : dtype_name(type);
}

void source_start(source *s, int width, int index_bits)
{
    const clarion_device_info *info = &s->queue->device->info;
    source_define_int(s, "WIDTH", width);
    source_define_int(s, "INDEX_BITS", index_bits);
    source_define_int(s, "SCHEDULE_CPU", s->queue->schedule == SCHEDULE_CPU);
    source_define_int(s, "USES_F64", dtype_in(CLARION_F64, info->dtypes));
    source_define_int(s, "HAS_FMA", (info->features & CLARION_FEATURE_FMA) != 0);
    source_define_int(s, "HAS_DENORMALS", (info->features & CLARION_FEATURE_DENORMALS) != 0);
    source_define_int(s, "CONVERTS_F16", s->queue->device->converts_f16);
    source_define_int(s, "FORCES_INLINING", !s->queue->device->needs[WORKAROUND_PLAIN_INLINE]);
    source_include(s, "lib/prelude.cl", CLARION_DTYPE_NONE);
    if (s->queue->device->needs[WORKAROUND_SKIP_POCL_HEADER])
        source_include(s, "lib/pocl.cl", CLARION_DTYPE_NONE);
    if (source_allows_idle_launch(s->queue))
        source_include(s, "lib/idle_launch.cl", CLARION_DTYPE_NONE);
    if (s->queue->device->needs[WORKAROUND_MASK_NULL_LOADS])
        source_include(s, "lib/lavapipe.cl", CLARION_DTYPE_NONE);
    if (s->queue->device->needs[WORKAROUND_SHORT_LOOPS])
        source_include(s, "lib/loop_watch.cl", CLARION_DTYPE_NONE);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool has_instances(const embedded_file *file)
{
    return starts_with(file->path, "math/") || starts_with(file->path, "lib/storage/");
}

/* Whether this instance is new. If so, it now counts as emitted. */
static bool claim(source *s, const embedded_file *file, clarion_dtype type)
{
    for (size_t i = 0; i < s->emitted_count; i++)
        if (s->emitted[i].file == file && (s->emitted[i].type == type || !has_instances(file)))
            return false;
    if (s->emitted_count == COUNT_OF(s->emitted)) {
        s->status = FAIL(&s->failure, CLARION_ERR_UNSUPPORTED, "the program needs too many files");
        return false;
    }
    s->emitted[s->emitted_count].file = file;
    s->emitted[s->emitted_count++].type = type;
    return true;
}

/* The includes become empty lines, so that the others keep their numbers. */
static void write_lines(source *s, const char *text)
{
    for (const char *line = text; *line; line = next_line(line)) {
        int length = starts_with(line, INCLUDE_PREFIX) ? 0 : (int)strcspn(line, "\n");
        source_printf(s, "%.*s\n", length, line);
    }
}

static void define_sub_groups(source *s)
{
    const device_facts *device = s->queue->device;
    bool is_used = device->has_sub_groups && s->queue->schedule == SCHEDULE_GPU;
    source_define_int(s, "USES_SUB_GROUPS", is_used);
    source_define_int(s, "NATIVE_SUB_GROUP_SIZE", is_used ? device->native_sub_group_size : 0);
    source_define_int(s, "DECLARES_SUB_GROUPS", device->needs[WORKAROUND_DECLARE_SUB_GROUPS]);
}

static void include_path(source *s, const char *path, size_t length, clarion_dtype type);

static void include_file(source *s, const embedded_file *file, clarion_dtype type)
{
    if (has_instances(file) && !strstr(file->path, "complex"))
        type = dtype_part(type);
    if (s->status != CLARION_OK || !claim(s, file, type))
        return;

    for (const char *line = file->text; *line; line = next_line(line)) {
        if (starts_with(line, INCLUDE_PREFIX)) {
            const char *path = line + strlen(INCLUDE_PREFIX);
            include_path(s, path, strcspn(path, "\""), type);
        }
    }

    /* Only here, so that programs without roots are the same in every math mode. */
    if (strcmp(file->path, "math/real/roots.cl") == 0)
        math_mode_define(s->queue->jit->math, s);
    if (strcmp(file->path, "lib/sub_group.cl") == 0)
        define_sub_groups(s);
    if (type)
        source_define(s, "T", "%s", source_type_name(type));
    source_printf(s, "#line 1 \"%s\"\n", file->path);
    write_lines(s, file->text);
    source_printf(s, "#undef T\n#line 1 \"generated\"\n");
}

static void include_path(source *s, const char *path, size_t length, clarion_dtype type)
{
    for (const embedded_file *file = embedded_files; file->path; file++) {
        if (strncmp(file->path, path, length) == 0 && file->path[length] == '\0') {
            include_file(s, file, type);
            return;
        }
    }
    s->status = FAIL(&s->failure, CLARION_ERR_UNSUPPORTED, "cl/%.*s was not built into the plugin",
                     (int)length, path);
}

void source_include(source *s, const char *path, clarion_dtype type)
{
    include_path(s, path, strlen(path), type);
}

static bool serves_type(const embedded_file *file, clarion_dtype type)
{
    static const char *const folders[] = {
        [CLARION_SCALAR_BOOL] = "math/bool/",
        [CLARION_SCALAR_INT] = "math/integer/",
        [CLARION_SCALAR_FLOAT] = "math/real/",
        [CLARION_SCALAR_COMPLEX] = "math/complex/",
    };
    return starts_with(file->path, folders[dtype_kind(type)]) ||
           (starts_with(file->path, "math/ordered/") && !dtype_in(type, DTYPES_COMPLEX));
}

/* A definition, unlike a call, has a brace after its parameters. */
static bool defines(const embedded_file *file, const char *function)
{
    for (const char *at = file->text; (at = strstr(at, function));) {
        at += strlen(function);
        const char *end = at + strcspn(at, "()");
        if (*end == ')' && end[1 + strspn(end + 1, " \n")] == '{')
            return true;
    }
    return false;
}

void source_include_op(source *s, const char *name, clarion_dtype type)
{
    char function[96];
    snprintf(function, sizeof function, "FN(op_%s)(", name);
    for (const embedded_file *file = embedded_files; file->path; file++) {
        if (serves_type(file, type) && defines(file, function)) {
            include_file(s, file, type);
            return;
        }
    }
    s->status = FAIL(&s->failure, CLARION_ERR_UNSUPPORTED, "no device function computes %s on %s",
                     name, dtype_name(type));
}
