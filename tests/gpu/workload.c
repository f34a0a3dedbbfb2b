/*
 * Run the calls on standard input, one to a line as in verify/calls/spec.h, and print "done" after
 * each has ended. The tensors' values are unset: this is for tools that watch the driver.
 *
 * With --list, print each USE_OFFLINE call after its counts of wide loads and stores. With
 * --list DTYPE, print instead a call of each op that takes that dtype.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verify/calls/table.h"
#include "verify/calls/workload.h"
#include "verify/checked.h"

static clarion_message error;

static void require(clarion_status status)
{
    if (status != CLARION_OK) {
        fprintf(stderr, "workload: %s\n", error.text);
        exit(EXIT_FAILURE);
    }
}

static void list_offline_calls(void)
{
    const call_row *row;
    for (int i = 0; (row = call_row_at(USE_OFFLINE, i)); i++) {
        for (clarion_dtype dtype = CLARION_BOOL; dtype <= CLARION_C128; dtype++) {
            if (row->dtypes ? !dtype_in(dtype, row->dtypes) : dtype != CLARION_F32)
                continue;
            call_spec spec;
            call_variables variables = {.dtype = dtype, .shape = {2, {4096, 1024}}};
            require(call_spec_parse(row->line, &variables, &spec, &error));
            printf("%d %d %s\n", row->wide_loads, row->wide_stores, spec.text.text);
        }
    }
}

static void list_every_op(const char *dtype_name)
{
    call_variables variables = {.shape = {4, {8, 64, 64, 64}}};
    require(dtype_parse(dtype_name, &variables.dtype, &error));
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++) {
        if (!dtype_in(variables.dtype, op->dtypes))
            continue;
        call_spec spec;
        require(call_for_bench(op, &variables, &spec, &error));
        printf("0 0 %s\n", spec.text.text);
    }
}

static void run_line(clarion_device *device, const char *line)
{
    call_spec spec;
    workload w;
    require(call_spec_parse(line, NULL, &spec, &error));
    require(workload_create(device, &spec, VALUES_UNSET, &w, &error));
    require(workload_run(device, &w, &error));
    require(checked(clarion_device_sync(device), &error));
    workload_free(&w);
}

/* The line "probe" asks for the kernel with which a new device tests its square roots. */
static void probe_the_roots(void)
{
    const char *const options[] = {"schedule=gpu", "math=auto", "cache_dir=off", NULL};
    clarion_device *device;
    require(checked(clarion_device_open(NULL, options, &device), &error));
    clarion_device_release(device);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        if (argc > 2)
            list_every_op(argv[2]);
        else
            list_offline_calls();
        return EXIT_SUCCESS;
    }

    /* No probe runs, and no GEMM goes to CLBlast. */
    const char *const options[] = {"schedule=gpu", "math=builtin", "gemm=own", "cache_dir=off",
                                   NULL};
    clarion_device *device;
    require(checked(clarion_device_open(NULL, options, &device), &error));
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "probe") == 0)
            probe_the_roots();
        else
            run_line(device, line);
        puts("done");
        fflush(stdout);
    }
    clarion_device_release(device);
    return EXIT_SUCCESS;
}
