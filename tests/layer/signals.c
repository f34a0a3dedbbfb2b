/* A driver that installs a handler for SIGUSR2 whenever it makes a context or builds a program. */
#include <signal.h>
#include <stdlib.h>

#include "layer/layer.h"

static cl_icd_dispatch below;

static void die(int number)
{
    _Exit(number);
}

static void take_the_signal(void)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = die}, NULL);
}

static cl_context CL_API_CALL create_context(const cl_context_properties *properties, cl_uint count,
                                             const cl_device_id *devices, context_notify notify,
                                             void *user, cl_int *status)
{
    take_the_signal();
    return below.clCreateContext(properties, count, devices, notify, user, status);
}

static cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, program_notify notify, void *user)
{
    take_the_signal();
    return below.clBuildProgram(program, count, devices, options, notify, user);
}

static void intercept(cl_icd_dispatch *table)
{
    below = *table;
    table->clCreateContext = create_context;
    table->clBuildProgram = build;
}

const imitation takes_signals = {.name = "takes-signals", .intercept = intercept};
