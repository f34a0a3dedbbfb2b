/* Which of the kernels in cl/ a test program has launched. */
#ifndef TESTS_DRIVERS_COVERAGE_H
#define TESTS_DRIVERS_COVERAGE_H

#include "core/message.h"

/*
 * Count the __kernel definitions in the files under `folder`. Those that have not been launched
 * are listed in `missed`, as "file:line name", unless they are `out_of_reach` of this device.
 */
int coverage_count_kernels(const char *folder, bool (*out_of_reach)(const char *name),
                           clarion_message *missed);

#endif
