#include "opencl/runtime/fork.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_bool is_watching;
static bool is_child; /* Set while the child has only one thread. */

static void note_child(void)
{
    is_child = true;
}

clarion_status fork_watch(clarion_message *error)
{
    TRY(fork_check(error));
    if (!is_watching && pthread_atfork(NULL, NULL, note_child) != 0)
        return FAIL_MEMORY(error);
    is_watching = true;
    return CLARION_OK;
}

bool fork_has_happened(void)
{
    return is_child;
}

clarion_status fork_check(clarion_message *error)
{
    if (is_child)
        return FAIL(error, CLARION_ERR_DEVICE,
                    "OpenCL cannot be used after a fork: this process's parent had already started "
                    "it. Fork before looking for devices, or start the child with exec");
    return CLARION_OK;
}
