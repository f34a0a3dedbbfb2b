#include "opencl/runtime/watchdog.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>

#include "core/c_locale.h"
#include "core/options.h"
#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"

/* An eighth of a second at 8 multiply-adds a nanosecond, the peak of a small GPU's compute unit. */
#define COST_PER_COMPUTE_UNIT ((uint64_t)1 << 30)

/* A larger limit is no limit in practice, and would let the sum of unflushed costs overflow. */
#define MAX_LIMIT ((uint64_t)1 << 56)

static const char name[] = "launch_limit";

clarion_status watchdog_choose(clarion_queue *queue, const char *const *options,
                               clarion_message *error)
{
    watchdog *w = &queue->runtime->watchdog;
    const char *given = option_get(options, name);
    w->limit = INFINITY;
    w->wave_groups = 1;
    if (given && ascii_equals(given, "off"))
        return queue_add_setting(queue, name, "off", "it was asked for", error);
    if (!given && queue->device->runs_natively)
        return queue_add_setting(queue, name, "off", "a CPU has no watchdog", error);

    uint32_t units = queue->device->info.compute_units;
    uint64_t limit = COST_PER_COMPUTE_UNIT * units;
    if (option_get_bytes(options, name, &limit, error) != CLARION_OK || limit == 0)
        return FAIL(error, CLARION_ERR_VALUE,
                    "the option launch_limit (CLARION_LAUNCH_LIMIT) is '%s'; use off, or a number "
                    "of operations such as 512M or 8G",
                    given);
    limit = limit < MAX_LIMIT ? limit : MAX_LIMIT;
    w->limit = (double)limit;
    /* A launch with fewer groups than compute units would take just as long. */
    w->wave_groups = given ? 1 : units;

    char value[32];
    snprintf(value, sizeof value, "%" PRIu64, limit);
    return queue_add_setting(queue, name, value,
                             given ? "it was asked for" : "2^30 operations for each compute unit",
                             error);
}

int64_t watchdog_groups_per_launch(const watchdog *w, int64_t groups, double group_cost)
{
    if ((double)groups * group_cost <= w->limit)
        return groups;
    /* Whole waves, of one work-group for each compute unit. */
    int64_t waves = (int64_t)(w->limit / group_cost) / w->wave_groups;
    return min_i64(groups, max_i64(waves, 1) * w->wave_groups);
}

clarion_status watchdog_admit(clarion_queue *queue, double cost, clarion_message *error)
{
    backlog_limit_commands(queue);
    watchdog *w = &queue->runtime->watchdog;
    if (isinf(w->limit))
        return CLARION_OK;
    int64_t added = (int64_t)fmin(cost, w->limit);
    int64_t earlier = atomic_fetch_add_explicit(&w->unflushed_cost, added, memory_order_relaxed);
    if ((double)(earlier + added) <= w->limit)
        return CLARION_OK;
    atomic_store_explicit(&w->unflushed_cost, added, memory_order_relaxed);
    return queue_flush(queue, error);
}
