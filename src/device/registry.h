/* The process's plugins and their devices. Both are found once, on first use. */
#ifndef DEVICE_REGISTRY_H
#define DEVICE_REGISTRY_H

#include "device/lock.h"
#include "device/plugin.h"

typedef struct backend_entry backend_entry;

/* A device in one context, as opposed to a handle on it. Tensors are shared within one of these. */
typedef struct physical_device {
    const plugin *plugin;
    size_t index; /* Among its backend's devices. */
    const clarion_device_info *info;

    /* The device as it is listed has the number 0, and heads a list of entries for callers'
     * contexts. */
    size_t context_number;
    struct physical_device *next_context;

    lock lock;                /* Guards the rest. */
    clarion_context *context; /* Exists while there are handles. */
    clarion_device *handles;  /* A list. */
} physical_device;

struct backend_entry {
    backend_entry *next;
    plugin plugin;
    bool is_counted;
    size_t device_count;
    physical_device *devices;
    clarion_message why_empty;
};

typedef struct registry {
    backend_entry *backends;  /* In the order of the search. */
    clarion_message searched; /* The folders. */
    clarion_message skipped;  /* The files that could not serve, and why. */
} registry;

/* Load the plugins. The result does not change afterwards, but for each backend's devices. */
clarion_status registry_get(const registry **out);

/* Fill in a backend's devices. Having none is no failure; `why_empty` explains it. */
clarion_status registry_count_devices(backend_entry *backend);

/* Append an entry for another context. The caller keeps other threads off the list. */
clarion_status registry_add_context(physical_device *listed, physical_device **added);

#endif
