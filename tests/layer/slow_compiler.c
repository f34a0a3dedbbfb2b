/* A driver whose first compile takes longer than the provider waits in silence. */
#include <stdatomic.h>
#include <time.h>

#include "layer/layer.h"

static cl_int CL_API_CALL build(cl_program program, cl_uint device_count,
                                const cl_device_id *devices, const char *options,
                                void(CL_CALLBACK *notify)(cl_program, void *), void *user)
{
    static atomic_bool has_built;
    if (!atomic_exchange(&has_built, true))
        nanosleep(&(struct timespec){.tv_sec = 2, .tv_nsec = 100000000}, NULL);
    return driver->clBuildProgram(program, device_count, devices, options, notify, user);
}

static void intercept(cl_icd_dispatch *table)
{
    table->clBuildProgram = build;
}

const imitation slow_compiler = {.name = "slow-compiler", .intercept = intercept};
