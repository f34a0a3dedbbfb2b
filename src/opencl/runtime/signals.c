#include "opencl/runtime/signals.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned open_pairs;
static struct sigaction saved[NSIG];

void signals_save(void)
{
    pthread_mutex_lock(&lock);
    /* Only the outermost pair saves: inside it, the handlers may be the driver's already. */
    if (open_pairs++ == 0)
        for (int number = 1; number < NSIG; number++)
            sigaction(number, NULL, &saved[number]);
    pthread_mutex_unlock(&lock);
}

/* The program or library that holds this address. NULL for SIG_DFL and SIG_IGN. */
static const void *object_at(uintptr_t address)
{
    Dl_info info;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return dladdr((const void *)address, &info) ? info.dli_fbase : NULL;
}

/*
 * Whether a changed handler was installed by another thread of the host, and not by the driver. If
 * so, its code is in the program, or in a library that had handlers already, such as Python's.
 */
static bool is_the_hosts(const struct sigaction *action)
{
    const void *object = object_at((uintptr_t)action->sa_handler);
    if (!object || object == object_at(getauxval(AT_PHDR)))
        return true;
    for (int number = 1; number < NSIG; number++)
        if (object == object_at((uintptr_t)saved[number].sa_handler))
            return true;
    return false;
}

void signals_restore(void)
{
    pthread_mutex_lock(&lock);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) != 0 || now.sa_handler == saved[number].sa_handler)
            continue;
        if (is_the_hosts(&now))
            saved[number] = now;
        else
            sigaction(number, &saved[number], NULL);
    }
    open_pairs--;
    pthread_mutex_unlock(&lock);
}
