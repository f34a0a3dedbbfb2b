#include "opencl/jit/kernel.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/jit/program.h"
#include "opencl/jit/state.h"
#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"

typedef struct kernel_key {
    uint64_t hash;
    const kernel_recipe *recipe;
    schedule schedule;
    math_mode math;
    const void *variant;
    size_t variant_size;
} kernel_key;

/* Room for a kernel's usual arguments. Any that lie past it are set in every launch. */
enum { REMEMBERED_BYTES = 768 };

struct kernel {
    kernel *next;
    kernel_key key;
    cl_kernel cl;
    int64_t max_group_size;
    atomic_bool has_idled;
    pthread_mutex_t lock; /* Held from the first argument to the enqueue. */
    bool knows_arguments;
    unsigned char arguments[REMEMBERED_BYTES]; /* As the driver has them, one after another. */
    _Alignas(max_align_t) unsigned char variant[];
};

void kernel_table_init(kernel_table *table)
{
    memset(table->buckets, 0, sizeof table->buckets);
    pthread_mutex_init(&table->lock, NULL);
    pthread_mutex_init(&table->build_lock, NULL);
}

void kernel_table_destroy(kernel_table *table)
{
    for (size_t i = 0; i < COUNT_OF(table->buckets); i++) {
        for (kernel *k = table->buckets[i], *next; k; k = next) {
            next = k->next;
            clReleaseKernel(k->cl);
            pthread_mutex_destroy(&k->lock);
            free(k);
        }
    }
    pthread_mutex_destroy(&table->lock);
    pthread_mutex_destroy(&table->build_lock);
}

/* A word at a time, since every launch pays for it. */
static uint64_t hash_variant(uint64_t hash, const unsigned char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, size - at);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    return hash;
}

static bool keys_equal(const kernel_key *a, const kernel_key *b)
{
    return a->hash == b->hash && a->recipe == b->recipe && a->schedule == b->schedule &&
           a->math == b->math && a->variant_size == b->variant_size &&
           memcmp(a->variant, b->variant, a->variant_size) == 0;
}

static kernel **bucket_of(kernel_table *table, const kernel_key *key)
{
    return &table->buckets[key->hash % COUNT_OF(table->buckets)];
}

static kernel *look_up(kernel_table *table, const kernel_key *key)
{
    pthread_mutex_lock(&table->lock);
    kernel *k = *bucket_of(table, key);
    while (k && !keys_equal(&k->key, key))
        k = k->next;
    pthread_mutex_unlock(&table->lock);
    return k;
}

static clarion_status compile(clarion_queue *queue, kernel *k, clarion_message *error)
{
    const kernel_recipe *recipe = k->key.recipe;
    source s;
    source_open(&s, queue);
    recipe->write(&s, k->variant);
    clarion_status status = source_finish(&s, error);
    if (status == CLARION_OK)
        status = program_build_kernel(queue, s.text, recipe->entry, &k->cl, error);
    free(s.text);
    TRY(status);

    size_t limit;
    cl_int code = clGetKernelWorkGroupInfo(k->cl, queue->device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                           sizeof limit, &limit, NULL);
    if (code != CL_SUCCESS) {
        clReleaseKernel(k->cl);
        return cl_fail(error, code, "asking for a kernel's limits");
    }
    k->max_group_size = min_i64((int64_t)limit, queue->device->max_group_size);
    return CLARION_OK;
}

static clarion_status build(clarion_queue *queue, const kernel_key *key, kernel **out,
                            clarion_message *error)
{
    kernel *k = malloc(sizeof *k + key->variant_size);
    if (!k)
        return FAIL_MEMORY(error);
    memcpy(k->variant, key->variant, key->variant_size);
    k->knows_arguments = false;
    atomic_init(&k->has_idled, false);
    k->key = *key;
    k->key.variant = k->variant;
    clarion_status status = compile(queue, k, error);
    if (status != CLARION_OK) {
        free(k);
        return status;
    }
    pthread_mutex_init(&k->lock, NULL);

    kernel_table *table = &queue->jit->shared->kernels;
    pthread_mutex_lock(&table->lock);
    k->next = *bucket_of(table, key);
    *bucket_of(table, key) = k;
    pthread_mutex_unlock(&table->lock);
    *out = k;
    return CLARION_OK;
}

clarion_status kernel_find(clarion_queue *queue, const kernel_recipe *recipe, const void *variant,
                           size_t variant_size, kernel **out, clarion_message *error)
{
    TRY(context_check(queue->context, error));
    kernel_table *table = &queue->jit->shared->kernels;
    kernel_key key = {hash_variant((uintptr_t)recipe, variant, variant_size),
                      recipe,
                      queue->schedule,
                      queue->jit->math,
                      variant,
                      variant_size};
    *out = look_up(table, &key);
    if (*out)
        return CLARION_OK;

    pthread_mutex_lock(&table->build_lock);
    *out = look_up(table, &key);
    clarion_status status = *out ? CLARION_OK : build(queue, &key, out, error);
    pthread_mutex_unlock(&table->build_lock);
    return status;
}

int64_t kernel_max_group_size(const kernel *k)
{
    return k->max_group_size;
}

typedef struct launch {
    kernel *kernel;
    const kernel_arg *args;
    size_t arg_count;
    cl_mem fault_record;
    bool watches_loops; /* The kernel then takes the record as one more argument. */
    bool drops_buffers;
    int64_t fixed_local_bytes; /* What its local arguments must add up to, or 0. */
    cl_uint dimensions;
    size_t first_item, item_count, group_size;
} launch;

/* A driver may reuse a released cl_mem's address, so a buffer argument is always set again. */
static bool may_be_a_buffer(kernel_arg arg)
{
    static const unsigned char none[sizeof(cl_mem)];
    return arg.size == sizeof none && memcmp(arg.value, none, sizeof none) != 0;
}

static bool is_local(kernel_arg arg)
{
    return arg.size && !arg.value;
}

/*
 * Sizes that need no padding between them, of which the last takes what the others leave. The
 * driver drops an argument that a kernel does not use, so the size of such a one must not vary.
 */
static size_t fixed_local_size(const launch *l, size_t index)
{
    enum { MAX_ALIGNMENT = 128 };
    int64_t own = round_up((int64_t)l->args[index].size, MAX_ALIGNMENT);
    int64_t left = l->fixed_local_bytes;
    for (size_t i = 0; i < l->arg_count; i++) {
        if (is_local(l->args[i]) && i > index)
            return (size_t)own;
        if (is_local(l->args[i]) && i < index)
            left -= round_up((int64_t)l->args[i].size, MAX_ALIGNMENT);
    }
    return (size_t)max_i64(left, own);
}

/*
 * Skip the arguments that are as in the last launch: a driver allocates for each one that is set.
 */
static cl_int set_arguments(kernel *k, const launch *l)
{
    cl_int code = CL_SUCCESS;
    size_t at = 0;
    for (cl_uint i = 0; i < l->arg_count && code == CL_SUCCESS; i++) {
        kernel_arg arg =
            l->args[i].size ? l->args[i] : (kernel_arg){sizeof(cl_mem), &l->fault_record};
        if (l->fixed_local_bytes && is_local(arg))
            arg.size = fixed_local_size(l, i);
        if (arg.value && at + arg.size <= REMEMBERED_BYTES) {
            unsigned char *known = &k->arguments[at];
            at += arg.size;
            if (k->knows_arguments && !may_be_a_buffer(arg) &&
                memcmp(known, arg.value, arg.size) == 0)
                continue;
            memcpy(known, arg.value, arg.size);
        }
        code = clSetKernelArg(k->cl, i, arg.size, arg.value);
    }
    k->knows_arguments = code == CL_SUCCESS;
    return code;
}

/* For a driver whose kernels would keep their last buffers alive, and so a host's memory. */
static void drop_buffers(kernel *k, const launch *l)
{
    cl_mem none = NULL;
    for (cl_uint i = 0; i < l->arg_count; i++)
        if (l->args[i].value && may_be_a_buffer(l->args[i]))
            clSetKernelArg(k->cl, i, sizeof(cl_mem), &none);
    k->knows_arguments = false;
}

static cl_int enqueue(cl_command_queue queue, const void *request, cl_event *event)
{
    const launch *l = request;
    kernel *k = l->kernel;
    pthread_mutex_lock(&k->lock);
    cl_int code = set_arguments(k, l);
    if (code == CL_SUCCESS && l->watches_loops)
        code = clSetKernelArg(k->cl, (cl_uint)l->arg_count, sizeof(cl_mem), &l->fault_record);
    if (code == CL_SUCCESS)
        code = clEnqueueNDRangeKernel(
            queue, k->cl, l->dimensions, l->first_item ? &l->first_item : NULL,
            (size_t[]){l->item_count, 1}, (size_t[]){l->group_size, 1}, 0, NULL, event);
    if (l->drops_buffers)
        drop_buffers(k, l);
    pthread_mutex_unlock(&k->lock);
    return code;
}

static clarion_status submit_grid(clarion_queue *queue, launch *l, launch_grid grid,
                                  clarion_message *error)
{
    /* Some drivers count the work-items of a launch in 32 bits. */
    enum { MAX_LAUNCH_ITEMS = 1 << 30 };
    double group_cost = grid.item_cost * (double)grid.group_size;
    int64_t per_launch =
        watchdog_groups_per_launch(&queue->runtime->watchdog, grid.groups, group_cost);
    if (per_launch * grid.group_size > MAX_LAUNCH_ITEMS)
        per_launch = MAX_LAUNCH_ITEMS / grid.group_size;

    const char *entry = l->kernel->key.recipe->entry;
    command c = {entry, enqueue, l,
                 .traced = {entry, .grid_items = (uint64_t)(grid.groups * grid.group_size),
                            .group_size = l->group_size}};
    for (int64_t first = 0; first < grid.groups; first += per_launch) {
        int64_t groups = min_i64(per_launch, grid.groups - first);
        l->first_item = (size_t)(first * grid.group_size);
        l->item_count = (size_t)(groups * grid.group_size);
        TRY(watchdog_admit(queue, (double)groups * group_cost, error));
        c.traced.first_item = l->first_item;
        c.traced.items = l->item_count;
        TRY(command_submit(queue, &c, error));
        queue_note_launch(queue);
    }
    return CLARION_OK;
}

/* See cl/lib/idle_launch.cl. */
static clarion_status submit_idle(clarion_queue *queue, launch *l, clarion_message *error)
{
    if (!source_allows_idle_launch(queue) || atomic_exchange(&l->kernel->has_idled, true))
        return CLARION_OK;
    l->dimensions = 2;
    l->item_count = l->group_size;
    return command_submit(queue, &(command){l->kernel->key.recipe->entry, enqueue, .request = l},
                          error);
}

clarion_status kernel_launch(clarion_queue *queue, kernel *k, const kernel_arg *args,
                             size_t arg_count, launch_grid grid, clarion_message *error)
{
    launch l = {k, args, arg_count, .dimensions = 1, .group_size = (size_t)grid.group_size};
    l.watches_loops = queue->device->needs[WORKAROUND_SHORT_LOOPS];
    l.drops_buffers = queue->device->needs[WORKAROUND_CLEAR_ARGUMENTS];
    /* In the gpu schedule, a kernel's local memory follows from the size of its work-group. */
    if (queue->device->needs[WORKAROUND_FIXED_LOCAL_SIZE] && queue->schedule == SCHEDULE_CPU)
        l.fixed_local_bytes = queue->device->local_memory_bytes;
    bool may_fault = l.watches_loops;
    for (size_t i = 0; i < arg_count; i++)
        may_fault |= args[i].size == 0;
    if (may_fault)
        TRY(faults_begin_launch(queue, &l.fault_record, error));

    clarion_status status =
        queue->is_dry ? submit_idle(queue, &l, error) : submit_grid(queue, &l, grid, error);
    if (l.fault_record)
        faults_end_launch(queue);
    return status;
}
