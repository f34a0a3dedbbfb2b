#include "opencl/runtime/workarounds.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/runtime/devices.h"

/* Words that a driver's answers contain. NULL matches any. */
typedef struct driver {
    const char *platform, *device_name, *device_version;
    const char *except; /* How the names of devices that are left out begin. */
} driver;

static const driver rusticl = {.platform = "rusticl"};
/* llvmpipe 26.2 crashes on a softmax unless inlining is forced. Under zink it does not. */
static const driver rusticl_on_gpu = {.platform = "rusticl", .except = "llvmpipe"};
static const driver zink = {.platform = "rusticl", .device_name = "zink"};
/* Its name contains "llvmpipe", but does not begin with that. */
static const driver zink_on_lavapipe = {
    .platform = "rusticl", .device_name = "llvmpipe", .except = "llvmpipe"};
static const driver llvmpipe = {.device_name = "llvmpipe"}; /* Under zink too. */
static const driver oclgrind = {.platform = "Oclgrind"};
static const driver pocl = {.platform = "PoCL"};
static const driver pocl_3_1_on_x86 = {.platform = "PoCL 3.1", .device_version = "pthread-x86_64"};

#define RELEASE(major, minor) ((major)*1000L + (minor))
#define ALL_RELEASES LONG_MAX

/*
 * A row applies to the releases before `fixed_in`, which is the first that was seen to work without
 * it. docs/portability.md says which have been tried.
 */
static const struct row {
    const driver *driver;
    long fixed_in;
    const char *reason;
} rows[WORKAROUND_COUNT] = {
    [WORKAROUND_WAIT_FOR_MARKER] = {&rusticl, RELEASE(25, 0),
                                    "clFinish() does not wait for work that has been flushed"},
    [WORKAROUND_CLEAR_ARGUMENTS] = {&rusticl, RELEASE(25, 0),
                                    "a kernel keeps the buffers of its last launch alive"},
    [WORKAROUND_DEFER_RELEASE] = {&rusticl, ALL_RELEASES,
                                  "a buffer's destructor is called before its work has ended"},
    [WORKAROUND_TRUST_F16] = {&rusticl, ALL_RELEASES,
                              "it claims no f16 denormals, but converts as vload_half() does"},
    [WORKAROUND_PLAIN_INLINE] = {&rusticl_on_gpu, ALL_RELEASES,
                                 "forced inlining leaves structs in scratch memory"},
    [WORKAROUND_FIXED_LOCAL_SIZE] =
        {&zink, ALL_RELEASES,
         "a kernel keeps the local memory of its first launch with each size of work-group"},
    [WORKAROUND_SPARE_MEMORY] = {&zink_on_lavapipe, ALL_RELEASES,
                                 "a loop that has ended may still make its next load"},
    [WORKAROUND_MASK_NULL_LOADS] = {&zink_on_lavapipe, ALL_RELEASES,
                                    "a branch that no work-item takes may still make its load"},
    [WORKAROUND_SHORT_LOOPS] = {&llvmpipe, ALL_RELEASES,
                                "a work-item's loops silently end after 65,535 iterations"},
    [WORKAROUND_NO_OPTIMISER] = {&oclgrind, ALL_RELEASES,
                                 "optimised code widens a vector's true to 255, and needs "
                                 "intrinsics that it lacks"},
    [WORKAROUND_AVOID_FLUSH] = {&oclgrind, ALL_RELEASES, "clFlush() blocks until the work has run"},
    [WORKAROUND_SKIP_POCL_HEADER] = {&pocl_3_1_on_x86, ALL_RELEASES,
                                     "it parses a header of 900 KB for each program"},
    [WORKAROUND_DECLARE_SUB_GROUPS] =
        {&rusticl, ALL_RELEASES, "OpenCL C 1.2 gets the shuffles of sub-groups, but not their ids"},
    [WORKAROUND_IDLE_LAUNCH] = {&pocl, ALL_RELEASES,
                                "it makes a kernel's code at the first launch"},
};

static bool contains(const char *text, const char *word)
{
    return !word || strstr(text, word);
}

/*
 * The release in a driver's version such as "25.0.7-2". One that cannot be read counts as older
 * than any, and Mesa's "25.0.0-devel" as older than 25.0.
 */
static long parse_release(const char *version)
{
    char *end;
    long major = strtol(version, &end, 10);
    if (major <= 0 || major >= 1000 || *end != '.')
        return 0;
    const char *rest = end + 1;
    long minor = strtol(rest, &end, 10);
    if (end == rest || minor < 0 || minor >= 1000)
        return 0;
    return RELEASE(major, minor) - contains(end, "-devel");
}

bool workaround_applies(workaround w, const device_facts *d)
{
    const driver *wanted = rows[w].driver;
    if (wanted->except && strncmp(d->name, wanted->except, strlen(wanted->except)) == 0)
        return false;
    return contains(d->platform, wanted->platform) && contains(d->name, wanted->device_name) &&
           contains(d->version, wanted->device_version) &&
           parse_release(d->driver) < rows[w].fixed_in;
}

const char *workaround_reason(workaround w)
{
    return rows[w].reason;
}
