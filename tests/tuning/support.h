/* What the tests of tuning share. */
#ifndef TESTS_TUNING_SUPPORT_H
#define TESTS_TUNING_SUPPORT_H

#include <clarion/opencl.h>

#include "harness/support.h"

static inline const clarion_opencl_tuning_table *tuning_table(void)
{
    const void *table;
    ASSERT_OK(clarion_extension_find("opencl", CLARION_OPENCL_TUNING, &table));
    return table;
}

/* Point CLARION_CACHE_DIR at an empty folder, and return that. */
path use_empty_cache(void);

/* A handle in this schedule with this value of the option, for the caller to release. */
clarion_device *open_tuned(const char *schedule, const char *tuning);

const clarion_setting *tuning_of(const clarion_device *device);

/* A new handle gets this tuning, for a reason that holds `words`. */
#define ASSERT_IN_FORCE(schedule, tuning, words) assert_in_force_at(HERE, schedule, tuning, words)

void assert_in_force_at(const char *where, const char *schedule, const char *tuning,
                        const char *words);

#endif
