#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/dtype.h"
#include "core/options.h"
#include "core/util.h"
#include "device/log.h"
#include "device/select.h"
#include "device/trace.h"

static const char *const own_options[] = {"primitives_only", NULL};

static bool lists_option(const char *const *names, const char *option, size_t length)
{
    for (; names && *names; names++)
        if (strlen(*names) == length && strncmp(*names, option, length) == 0)
            return true;
    return false;
}

/* An option of any backend passes, so that one list of options serves every device. */
static clarion_status check_option(const registry *loaded, const char *option)
{
    size_t length = strcspn(option, "=");
    if (option[length] != '=')
        return REFUSE(CLARION_ERR_VALUE, "the option '%s' is not of the form name=value", option);
    if (lists_option(own_options, option, length))
        return CLARION_OK;
    for (const backend_entry *entry = loaded->backends; entry; entry = entry->next)
        if (lists_option(entry->plugin.backend.options, option, length))
            return CLARION_OK;

    message_set(last_error(), "there is no option '%.*s'; there are %s", (int)length, option,
                own_options[0]);
    for (const backend_entry *entry = loaded->backends; entry; entry = entry->next)
        for (const char *const *name = entry->plugin.backend.options; name && *name; name++)
            message_append(last_error(), ", %s", *name);
    return CLARION_ERR_VALUE;
}

static clarion_status read_options(const char *const *options, bool *primitives_only)
{
    static const char *const booleans[] = {"false", "true", NULL};
    const registry *loaded;
    TRY(registry_get(&loaded));
    for (const char *const *option = options; option && *option; option++)
        TRY(check_option(loaded, *option));

    size_t choice;
    TRY(option_get_choice(options, "primitives_only", booleans, &choice, last_error()));
    *primitives_only = choice == 1;
    return CLARION_OK;
}

/* The caller of these six holds the physical device's lock. */

static void drop_unused_context(physical_device *physical)
{
    if (physical->handles)
        return;
    physical->plugin->backend.context_destroy(physical->context);
    physical->context = NULL;
}

static clarion_status make_context(physical_device *physical, const adoption *given)
{
    if (given)
        return given->table->context_adopt(&library_host, physical->index, given->context,
                                           &physical->context, last_error());
    return physical->plugin->backend.context_create(&library_host, physical->index,
                                                    &physical->context, last_error());
}

static clarion_status make_queue(clarion_device *device, const adoption *given,
                                 const char *const *options)
{
    clarion_context *context = device->physical->context;
    if (given)
        return given->table->queue_adopt(context, given->queue, options, &device->queue,
                                         last_error());
    return device->backend->queue_create(context, options, &device->queue, last_error());
}

/* Asked once, so that an op that the backend lacks costs a call nothing on its way to its rule. */
static void find_general_ops(clarion_device *device)
{
    const clarion_backend *backend = device->backend;
    if (!device->slots.math.general || !backend->queue_supports)
        return;
    for (size_t i = 0; i < OP_LIST_COUNT; i++)
        for (clarion_dtype dtype = CLARION_BOOL; dtype_is_valid(dtype); dtype++)
            if (op_list[i].route == ROUTE_GENERAL &&
                dtype_in(dtype, device->physical->info->dtypes))
                device->general_ops[i] |=
                    backend->queue_supports(device->queue, op_list[i].op, dtype);
}

static clarion_status attach(clarion_device *device, const adoption *given,
                             const char *const *options)
{
    physical_device *physical = device->physical;
    if (!physical->handles)
        TRY(make_context(physical, given));
    clarion_status status = make_queue(device, given, options);
    if (status != CLARION_OK) {
        drop_unused_context(physical);
        return status;
    }
    device->trace = trace_find(device->backend, device->queue);
    find_general_ops(device);
    device->next = physical->handles;
    physical->handles = device;
    return CLARION_OK;
}

static clarion_device **find_link(physical_device *physical, handle_id id)
{
    clarion_device **link = &physical->handles;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

clarion_status device_open(physical_device *physical, const adoption *given,
                           const char *const *options, clarion_device **device)
{
    static _Atomic handle_id next_id = 1;
    bool primitives_only;
    TRY(read_options(options, &primitives_only));

    clarion_device *opened = malloc(sizeof *opened);
    if (!opened)
        return REFUSE_MEMORY();
    const plugin *from = physical->plugin;
    *opened = (clarion_device){
        .references = 1,
        .id = atomic_fetch_add(&next_id, 1),
        .physical = physical,
        .backend = &from->backend,
        .primitives_only = primitives_only,
        .slots = primitives_only ? op_slots_primitive(&from->slots) : from->slots,
    };

    clarion_status status = attach(opened, given, options);
    if (status != CLARION_OK) {
        free(opened);
        return failing_as(physical->info->id, status);
    }
    LOG(CLARION_LOG_INFO, "opened %s", format_device(opened).text);
    *device = opened;
    return CLARION_OK;
}

clarion_status clarion_device_open(const char *selector, const char *const *options,
                                   clarion_device **device)
{
    REQUIRE(device);
    physical_device *physical;
    TRY(select_device(selector, &physical));
    lock_acquire(&physical->lock);
    clarion_status status = device_open(physical, NULL, options, device);
    lock_release(&physical->lock);
    return status;
}

clarion_device *clarion_device_retain(clarion_device *device)
{
    if (device)
        atomic_fetch_add_explicit(&device->references, 1, memory_order_relaxed);
    return device;
}

void clarion_device_release(clarion_device *device)
{
    if (!device || atomic_fetch_sub_explicit(&device->references, 1, memory_order_acq_rel) > 1)
        return;

    /* Finish its work first: other handles do not wait for one that is off the list. */
    clarion_message error;
    if (device->backend->queue_sync(device->queue, &error) != CLARION_OK)
        LOG(CLARION_LOG_WARNING, "a handle was closed with an error unreported: %s", error.text);

    physical_device *physical = device->physical;
    lock_acquire(&physical->lock);
    *find_link(physical, device->id) = device->next;
    device->backend->queue_destroy(device->queue);
    drop_unused_context(physical);
    lock_release(&physical->lock);
    free(device);
}

clarion_status device_follow(clarion_device *device, handle_id other)
{
    if (other == device->id || !device->backend->queue_follow)
        return CLARION_OK;

    lock_acquire(&device->physical->lock);
    const clarion_device *leader = *find_link(device->physical, other);
    clarion_status status =
        leader ? device->backend->queue_follow(device->queue, leader->queue, last_error())
               : CLARION_OK;
    lock_release(&device->physical->lock);
    return status;
}

bool device_has_sibling(const clarion_device *device, handle_id id)
{
    lock_acquire(&device->physical->lock);
    bool is_open = *find_link(device->physical, id) != NULL;
    lock_release(&device->physical->lock);
    return is_open;
}

short_text format_device(const clarion_device *device)
{
    const clarion_device_info *info = device->physical->info;
    short_text name;
    if (device->physical->context_number == 0)
        snprintf(name.text, sizeof name.text, "%s (%s)", info->id, info->name);
    else
        snprintf(name.text, sizeof name.text, "%s in the caller's context %zu (%s)", info->id,
                 device->physical->context_number, info->name);
    return name;
}

clarion_status device_check_dtype(const clarion_device *device, clarion_dtype dtype)
{
    if (!dtype_is_valid(dtype))
        return REFUSE(CLARION_ERR_DTYPE, "%d is no dtype", (int)dtype);
    if (!dtype_in(dtype, device->physical->info->dtypes))
        return REFUSE(CLARION_ERR_UNSUPPORTED, "%s has no %s", format_device(device).text,
                      dtype_name(dtype));
    return CLARION_OK;
}

const clarion_device_info *clarion_device_get_info(const clarion_device *device)
{
    return device ? device->physical->info : NULL;
}

const clarion_setting *clarion_device_get_setting(const clarion_device *device, size_t index)
{
    if (!device || !device->backend->queue_setting)
        return NULL;
    return device->backend->queue_setting(device->queue, index);
}

clarion_status clarion_device_flush(clarion_device *device)
{
    REQUIRE(device);
    if (!device->backend->queue_flush)
        return CLARION_OK;
    return device->backend->queue_flush(device->queue, last_error());
}

clarion_status clarion_device_sync(clarion_device *device)
{
    REQUIRE(device);
    return device->backend->queue_sync(device->queue, last_error());
}

clarion_status clarion_device_memory_usage(clarion_device *device, clarion_memory_usage *usage)
{
    REQUIRE(device);
    REQUIRE(usage);
    if (usage->size < sizeof usage->size)
        return REFUSE(CLARION_ERR_VALUE, "%s: set usage->size first", __func__);

    clarion_memory_usage known = {.size = sizeof known};
    if (device->backend->memory_usage)
        device->backend->memory_usage(device->physical->context, &known);
    report_fill(usage, &known, sizeof known);
    return CLARION_OK;
}

clarion_status clarion_device_trim(clarion_device *device)
{
    REQUIRE(device);
    if (device->backend->memory_trim)
        device->backend->memory_trim(device->physical->context);
    return CLARION_OK;
}
