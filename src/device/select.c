#include "device/select.h"

#include <string.h>

#include "core/c_locale.h"
#include "core/options.h"
#include "device/error.h"

/* The backend that the selector names as "NAME" or "NAME:N", if any. */
static backend_entry *find_named_backend(const registry *loaded, const char *selector)
{
    size_t length = strcspn(selector, ":");
    for (backend_entry *entry = loaded->backends; entry; entry = entry->next) {
        const char *name = entry->plugin.backend.name;
        if (strlen(name) == length && ascii_starts_with(selector, name))
            return entry;
    }
    return NULL;
}

static bool matches(const clarion_device_info *info, const char *selector, bool names_backend)
{
    if (names_backend)
        return !strchr(selector, ':') || ascii_equals(selector, info->id);
    if (ascii_equals(selector, "auto"))
        return info->kind != CLARION_DEVICE_REFERENCE;
    if (ascii_equals(selector, "gpu"))
        return info->kind == CLARION_DEVICE_DISCRETE_GPU ||
               info->kind == CLARION_DEVICE_INTEGRATED_GPU;
    if (ascii_equals(selector, "cpu"))
        return info->kind == CLARION_DEVICE_CPU;
    return ascii_contains(info->name, selector);
}

static bool is_better(const clarion_device_info *a, const clarion_device_info *b)
{
    return a->kind != b->kind ? a->kind < b->kind : a->memory_bytes > b->memory_bytes;
}

static void describe_backend(const backend_entry *entry, clarion_message *message)
{
    if (entry->device_count == 0)
        message_append(message, " %s: %s.", entry->plugin.backend.name, entry->why_empty.text);
    for (size_t i = 0; i < entry->device_count; i++) {
        const clarion_device_info *info = entry->devices[i].info;
        if (info->unusable)
            message_append(message, " %s (%s) is unusable: %s.", info->id, info->name,
                           info->unusable);
        else if (info->kind == CLARION_DEVICE_REFERENCE)
            message_append(message, " CLARION_DEVICE=%s selects a slow device meant for testing.",
                           info->id);
        else
            message_append(message, " CLARION_DEVICE=%s selects %s.", info->id, info->name);
    }
}

static clarion_status refuse_selector(const registry *loaded, const char *selector,
                                      const backend_entry *only)
{
    clarion_message *message = last_error();
    message_set(message, "no usable device matches '%.128s'.", selector);
    if (!loaded->backends)
        message_append(message,
                       " No plugin is in %s: install Clarion's plugins, or set "
                       "CLARION_BACKEND_PATH to their folder.",
                       loaded->searched.text);
    for (const backend_entry *entry = loaded->backends; entry; entry = entry->next)
        if (!only || entry == only)
            describe_backend(entry, message);
    message_append(message, "%s", loaded->skipped.text);
    return CLARION_ERR_NO_DEVICE;
}

clarion_status select_device(const char *selector, physical_device **device)
{
    if (!selector || !*selector)
        selector = environment_get("CLARION_DEVICE");
    if (!selector)
        selector = "auto";

    const registry *loaded;
    TRY(registry_get(&loaded));

    /* Asking for one backend leaves the drivers of the others unloaded. */
    const backend_entry *only = find_named_backend(loaded, selector);
    physical_device *best = NULL;
    for (backend_entry *entry = loaded->backends; entry; entry = entry->next) {
        if (only && entry != only)
            continue;
        TRY(registry_count_devices(entry));
        for (size_t i = 0; i < entry->device_count; i++) {
            const clarion_device_info *info = entry->devices[i].info;
            if (!info->unusable && matches(info, selector, only != NULL) &&
                (!best || is_better(info, best->info)))
                best = &entry->devices[i];
        }
    }
    if (!best)
        return refuse_selector(loaded, selector, only);
    *device = best;
    return CLARION_OK;
}

clarion_status clarion_device_count(size_t *count)
{
    REQUIRE(count);
    const registry *loaded;
    TRY(registry_get(&loaded));

    size_t total = 0;
    for (backend_entry *entry = loaded->backends; entry; entry = entry->next) {
        TRY(registry_count_devices(entry));
        total += entry->device_count;
    }
    *count = total;
    return CLARION_OK;
}

clarion_status clarion_device_describe(size_t index, const clarion_device_info **info)
{
    REQUIRE(info);
    const registry *loaded;
    TRY(registry_get(&loaded));

    size_t passed = 0;
    for (backend_entry *entry = loaded->backends; entry; entry = entry->next) {
        TRY(registry_count_devices(entry));
        if (index - passed < entry->device_count) {
            *info = entry->devices[index - passed].info;
            return CLARION_OK;
        }
        passed += entry->device_count;
    }
    return REFUSE(CLARION_ERR_VALUE, "%s: the index is %zu, but there are %zu devices", __func__,
                  index, passed);
}
