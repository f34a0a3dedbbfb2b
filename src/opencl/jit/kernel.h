/* Finding compiled kernels, and launching them. */
#ifndef OPENCL_JIT_KERNEL_H
#define OPENCL_JIT_KERNEL_H

#include <pthread.h>

#include "opencl/jit/source.h"
#include "opencl/runtime/cl_error.h"
#include "opencl/runtime/memory/buffer.h"
#include "opencl/runtime/watchdog.h"

/*
 * A family of programs with one kernel each. A *variant* picks one of them: it is plain bytes,
 * without pointers or unset padding. Together with the queue's schedule and math mode it must
 * decide the whole source, which is written only when no kernel is in memory for it.
 */
typedef struct kernel_recipe {
    const char *entry;
    void (*write)(source *s, const void *variant);
} kernel_recipe;

/* It lasts as long as the context. */
typedef struct kernel kernel;

typedef struct kernel_table {
    pthread_mutex_t lock;
    pthread_mutex_t build_lock; /* Keeps two threads from building one kernel. */
    kernel *buckets[1024];
} kernel_table;

void kernel_table_init(kernel_table *table);
void kernel_table_destroy(kernel_table *table);

clarion_status kernel_find(clarion_queue *queue, const kernel_recipe *recipe, const void *variant,
                           size_t variant_size, kernel **out, clarion_message *error);

/* The most work-items that a group of this kernel may have. */
int64_t kernel_max_group_size(const kernel *k);

typedef struct kernel_arg {
    size_t size;
    const void *value;
} kernel_arg;

#define ARG_VALUE(lvalue) ((kernel_arg){sizeof(lvalue), &(lvalue)})
#define ARG_BUFFER(buffer) ((kernel_arg){sizeof(cl_mem), &(buffer)->memory})
#define ARG_LOCAL(bytes) ((kernel_arg){(size_t)(bytes), NULL})
/* The queue's fault record, for cl/lib/fault.cl. At most one. */
#define ARG_FAULT ((kernel_arg){0, NULL})

/* Work-groups in one dimension. PoCL compiles again for each new group size, so keep to few. */
typedef struct launch_grid {
    int64_t groups;
    int64_t group_size;
    double item_cost; /* Of one work-item, as watchdog.h counts it. */
} launch_grid;

/*
 * Queue the grid, in as many launches as it takes to keep each one short. cl/lib/launch.cl says
 * what that asks of a kernel. Keeping a single work-group short is up to the caller.
 */
clarion_status kernel_launch(clarion_queue *queue, kernel *k, const kernel_arg *args,
                             size_t arg_count, launch_grid grid, clarion_message *error);

#endif
