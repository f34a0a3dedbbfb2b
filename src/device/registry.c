#include "device/registry.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/dtype.h"
#include "core/options.h"
#include "device/error.h"
#include "device/log.h"

/* The build defines it. It serves only if the library cannot find its own file. */
#ifndef LIBDIR
#define LIBDIR "/usr/local/lib"
#endif

static lock registry_lock = LOCK_INITIALIZER;
static registry the_registry;
static bool is_loaded;

/* Where this library was loaded from. Noted at once, since the path may be relative. */
static char library_folder[PATH_MAX];

__attribute__((constructor)) static void note_library_folder(void)
{
    Dl_info self;
    if (dladdr(&the_registry, &self) && realpath(self.dli_fname, library_folder))
        *strrchr(library_folder, '/') = '\0';
    else
        library_folder[0] = '\0';
}

static backend_entry **find_link(const char *name)
{
    backend_entry **link = &the_registry.backends;
    while (*link && strcmp((*link)->plugin.backend.name, name) != 0)
        link = &(*link)->next;
    return link;
}

static clarion_status load_file(const char *path)
{
    plugin loaded;
    clarion_message why;
    if (!plugin_open(path, &loaded, &why)) {
        LOG(CLARION_LOG_WARNING, "skipped %s: %s", path, why.text);
        message_append(&the_registry.skipped, " Skipped %s: %s.", path, why.text);
        return CLARION_OK;
    }

    backend_entry **link = find_link(loaded.backend.name);
    if (*link) {
        LOG(CLARION_LOG_INFO, "skipped %s: a backend named %s is already loaded", path,
            loaded.backend.name);
        plugin_close(&loaded);
        return CLARION_OK;
    }
    *link = calloc(1, sizeof **link);
    if (!*link) {
        plugin_close(&loaded);
        return REFUSE_MEMORY();
    }
    (*link)->plugin = loaded;
    LOG(CLARION_LOG_INFO, "loaded the backend %s from %s", loaded.backend.name, path);
    return CLARION_OK;
}

static int is_plugin_name(const struct dirent *entry)
{
    return fnmatch("clarion-*.so", entry->d_name, 0) == 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static clarion_status load_folder(const char *folder)
{
    message_append(&the_registry.searched, "%s%s", *the_registry.searched.text ? ", " : "", folder);
    struct dirent **entries;
    int count = scandir(folder, &entries, is_plugin_name, by_name);
    if (count < 0 && errno == ENOMEM)
        return REFUSE_MEMORY();
    if (count < 0) {
        LOG(CLARION_LOG_WARNING, "cannot look for plugins in %s: %s", folder, strerror(errno));
        return CLARION_OK;
    }

    clarion_status status = CLARION_OK;
    for (int i = 0; i < count; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (status == CLARION_OK)
            status = load_file(path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static clarion_status load_all(void)
{
    char folder[PATH_MAX + sizeof "/clarion"];
    the_registry.searched.text[0] = the_registry.skipped.text[0] = '\0';
    for (const char *rest = environment_get("CLARION_BACKEND_PATH"); rest && *rest;) {
        size_t length = strcspn(rest, ":");
        snprintf(folder, sizeof folder, "%.*s", (int)length, rest);
        if (length > 0)
            TRY(load_folder(folder));
        rest += length + (rest[length] == ':');
    }
    snprintf(folder, sizeof folder, "%s/clarion", *library_folder ? library_folder : LIBDIR);
    return load_folder(folder);
}

clarion_status registry_get(const registry **out)
{
    lock_acquire(&registry_lock);
    clarion_status status = is_loaded ? CLARION_OK : load_all();
    is_loaded = status == CLARION_OK;
    lock_release(&registry_lock);
    *out = &the_registry;
    return status;
}

static clarion_status check_description(const clarion_device_info *info, size_t index,
                                        clarion_message *why)
{
    if (!info || !CLARION_HAS_FIELD(clarion_device_info, info, features))
        return FAIL(why, CLARION_ERR_NO_DEVICE,
                    "its device %zu has no description with a full size", index);
    if (!info->id || !info->name || !info->vendor || !info->platform || !info->driver)
        return FAIL(why, CLARION_ERR_NO_DEVICE, "a name of its device %zu is NULL", index);
    clarion_dtype_set missing = info->unusable ? 0 : CLARION_REQUIRED_DTYPES & ~info->dtypes;
    if (missing)
        return FAIL(why, CLARION_ERR_NO_DEVICE,
                    "its device %zu has no %s, which every device needs", index,
                    format_dtypes(missing).text);
    return CLARION_OK;
}

static clarion_status count_devices(backend_entry *entry)
{
    const clarion_backend *backend = &entry->plugin.backend;
    size_t count = 0;
    clarion_status status = backend->device_count(&library_host, &count, &entry->why_empty);
    if (status == CLARION_ERR_MEMORY)
        return REFUSE(status, "%s", entry->why_empty.text);
    for (size_t i = 0; status == CLARION_OK && i < count; i++)
        status = check_description(backend->device_describe(i), i, &entry->why_empty);
    if (status != CLARION_OK || count == 0)
        return CLARION_OK;

    entry->devices = calloc(count, sizeof *entry->devices);
    if (!entry->devices)
        return REFUSE_MEMORY();
    for (size_t i = 0; i < count; i++) {
        physical_device *device = &entry->devices[i];
        device->plugin = &entry->plugin;
        device->index = i;
        device->info = backend->device_describe(i);
        lock_init(&device->lock);
    }
    entry->device_count = count;
    return CLARION_OK;
}

clarion_status registry_count_devices(backend_entry *backend)
{
    lock_acquire(&registry_lock);
    clarion_status status = backend->is_counted ? CLARION_OK : count_devices(backend);
    backend->is_counted = status == CLARION_OK;
    lock_release(&registry_lock);
    return status;
}

clarion_status registry_add_context(physical_device *listed, physical_device **added)
{
    physical_device *last = listed;
    while (last->next_context)
        last = last->next_context;
    physical_device *made = malloc(sizeof *made);
    if (!made)
        return REFUSE_MEMORY();
    *made = (physical_device){listed->plugin, listed->index, listed->info,
                              .context_number = last->context_number + 1};
    lock_init(&made->lock);
    *added = last->next_context = made;
    return CLARION_OK;
}

clarion_status clarion_extension_find(const char *backend, const char *name, const void **table)
{
    REQUIRE(backend);
    REQUIRE(name);
    REQUIRE(table);
    const registry *loaded;
    TRY(registry_get(&loaded));

    const backend_entry *entry = *find_link(backend);
    if (!entry)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "no backend named '%s' is in %s.%s", backend,
                      loaded->searched.text, loaded->skipped.text);
    const clarion_backend *vtable = &entry->plugin.backend;
    const void *found = vtable->extension ? vtable->extension(name) : NULL;
    if (!found)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "the backend %s has no extension '%s'", backend,
                      name);
    *table = found;
    return CLARION_OK;
}

static bool is_open(const physical_device *listed)
{
    for (const physical_device *device = listed; device; device = device->next_context)
        if (device->context)
            return true;
    return false;
}

static void free_contexts(physical_device *listed)
{
    for (physical_device *device = listed->next_context, *next; device; device = next) {
        next = device->next_context;
        free(device);
    }
}

/* For hosts that dlclose the library. At exit with a device still open, everything must stay. */
__attribute__((destructor)) static void unload_all(void)
{
    for (const backend_entry *entry = the_registry.backends; entry; entry = entry->next)
        for (size_t i = 0; i < entry->device_count; i++)
            if (is_open(&entry->devices[i]))
                return;

    while (the_registry.backends) {
        backend_entry *entry = the_registry.backends;
        the_registry.backends = entry->next;
        plugin_close(&entry->plugin);
        for (size_t i = 0; i < entry->device_count; i++)
            free_contexts(&entry->devices[i]);
        free(entry->devices);
        free(entry);
    }
    is_loaded = false;
}
