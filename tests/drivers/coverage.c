#include "drivers/coverage.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/util.h"
#include "drivers/interpose.h"
#include "drivers/oclgrind.h"

/*
 * Kernels on either side of an #if may share a name. With this before its source, a program gains
 * an empty kernel whose name holds the line of the definition that was compiled.
 */
static const char marking[] =
    "#define MARKER_OF(line) defined_on_line_##line\n"
    "#define MARKER(line) MARKER_OF(line)\n"
    "#define __kernel __kernel void MARKER(__LINE__)(int unused) {} __kernel\n";

typedef struct definition {
    char name[64];
    long line;
    cl_kernel kernel;
    bool has_run;
} definition;

static definition made[512];
static size_t made_count;

static bool was_launched(const definition *d)
{
    for (size_t i = 0; i < made_count; i++)
        if (made[i].has_run && made[i].line == d->line && strcmp(made[i].name, d->name) == 0)
            return true;
    return false;
}

EXPORTED cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                              const char **strings, const size_t *lengths,
                                              cl_int *errcode_ret)
{
    if (count != 1 || lengths)
        return NEXT(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);
    const char *marked[] = {marking, strings[0]};
    cl_program program =
        NEXT(clCreateProgramWithSource)(context, COUNT_OF(marked), marked, NULL, errcode_ret);
    return program && oclgrind_tracks_values() ? oclgrind_scalarize(program) : program;
}

/* Now, since Intel's runtime answers no question about a program once it has been released. */
EXPORTED cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    static const char marker[] = "defined_on_line_";
    cl_kernel kernel = NEXT(clCreateKernel)(program, kernel_name, errcode_ret);
    char names[256] = "";
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, NULL);
    const char *found = strstr(names, marker);
    if (kernel && found && made_count < COUNT_OF(made)) {
        definition *d = &made[made_count++];
        *d = (definition){.line = strtol(found + strlen(marker), NULL, 10), .kernel = kernel};
        snprintf(d->name, sizeof d->name, "%s", kernel_name);
    }
    return kernel;
}

EXPORTED cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel,
                                       cl_uint work_dim, const size_t *global_work_offset,
                                       const size_t *global_work_size,
                                       const size_t *local_work_size,
                                       cl_uint num_events_in_wait_list,
                                       const cl_event *event_wait_list, cl_event *event)
{
    cl_int code = NEXT(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                               global_work_size, local_work_size,
                                               num_events_in_wait_list, event_wait_list, event);
    for (size_t i = 0; i < made_count && code == CL_SUCCESS; i++)
        made[i].has_run |= made[i].kernel == kernel;
    return code;
}

/* nftw() passes no argument on. */
static struct {
    int count;
    bool (*out_of_reach)(const char *name);
    clarion_message *missed;
} search;

static int search_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)place;
    FILE *file = type == FTW_F ? fopen(path, "r") : NULL;
    if (!file)
        return type == FTW_D ? 0 : -1;
    char text[256];
    for (definition d = {.line = 1}; fgets(text, sizeof text, file); d.line++) {
        /* One that is spelled `kernel` gets no marker and no loop watch, and counts as missed. */
        if (sscanf(text + strspn(text, "_"), "kernel void %63[^(]", d.name) != 1)
            continue;
        search.count++;
        if (!was_launched(&d) && !search.out_of_reach(d.name))
            message_append(search.missed, "\n%s:%ld %s", path, d.line, d.name);
    }
    return fclose(file);
}

int coverage_count_kernels(const char *folder, bool (*out_of_reach)(const char *name),
                           clarion_message *missed)
{
    enum { OPEN_FOLDERS = 8 };
    search.count = 0;
    search.out_of_reach = out_of_reach;
    search.missed = missed;
    return nftw(folder, search_file, OPEN_FOLDERS, 0) == 0 ? search.count : 0;
}
