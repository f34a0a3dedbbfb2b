#include "device/plugin.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

#define PRIMITIVE_MATH_SLOTS(X) X(copy) X(evaluate) X(reduce) X(gather) X(scatter_add)

/* Copy a table that starts with its size into ours, which is zeroed and may be longer or shorter.
 */
static void adopt_table(void *ours, size_t our_size, const void *theirs)
{
    if (!theirs)
        return;
    size_t their_size = *(const size_t *)theirs;
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
}

static const char *find_missing_slot(const plugin *p)
{
    const clarion_backend *b = &p->backend;
    bool is_queued = b->queue_flush || b->queue_drain || b->queue_follow || b->event_record ||
                     b->event_poll || b->event_wait || b->event_destroy;
    const struct {
        const char *name;
        bool is_missing;
    } slots[] = {
    /* clang-format off */
#define ALWAYS(slot) {#slot, !b->slot},
#define IF_QUEUED(slot) {#slot, is_queued && !b->slot},
#define MATH(slot) {"math->" #slot, !p->slots.math.slot},
        ALWAYS(name) ALWAYS(device_count) ALWAYS(device_describe)
        ALWAYS(context_create) ALWAYS(context_destroy)
        ALWAYS(queue_create) ALWAYS(queue_destroy) ALWAYS(queue_sync)
        IF_QUEUED(queue_flush) IF_QUEUED(queue_follow) IF_QUEUED(queue_drain)
        IF_QUEUED(event_record) IF_QUEUED(event_poll) IF_QUEUED(event_wait) IF_QUEUED(event_destroy)
        ALWAYS(buffer_create) ALWAYS(buffer_wrap) ALWAYS(buffer_destroy)
        ALWAYS(buffer_write) ALWAYS(buffer_read) ALWAYS(buffer_map)
        PRIMITIVE_MATH_SLOTS(MATH)
        /* clang-format on */
    };
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        if (slots[i].is_missing)
            return slots[i].name;
    return NULL;
}

static bool adopt_backend(plugin *p, clarion_message *why)
{
    clarion_backend_entry_fn entry;
    void *symbol = dlsym(p->library, "clarion_backend_entry");
    if (!symbol)
        return FAIL(why, false, "it is no Clarion plugin: it lacks clarion_backend_entry");
    memcpy(&entry, &symbol, sizeof entry);

    const clarion_backend *backend = entry(CLARION_ABI_VERSION);
    if (!backend)
        return FAIL(why, false, "it has no vtable for ABI version %d", CLARION_ABI_VERSION);
    if (backend->abi_version != CLARION_ABI_VERSION)
        return FAIL(why, false, "it has ABI version %" PRIu32 ", and this library has version %d",
                    backend->abi_version, CLARION_ABI_VERSION);

    adopt_table(&p->backend, sizeof p->backend, backend);
    adopt_table(&p->slots.activation, sizeof p->slots.activation, p->backend.activation);
    adopt_table(&p->slots.norm, sizeof p->slots.norm, p->backend.norm);
    adopt_table(&p->slots.math, sizeof p->slots.math, p->backend.math);
    const char *missing = find_missing_slot(p);
    if (missing)
        return FAIL(why, false, "its vtable lacks the required slot %s", missing);
    return true;
}

/* The linker starts its message with the name of the object that failed: `path`, or one it needs.
 */
static void explain_load_failure(const char *path, const char *reason, clarion_message *why)
{
    size_t length = strlen(path);
    if (strncmp(reason, path, length) == 0 && reason[length] == ':')
        message_set(why, "it is no plugin that can be loaded here%s", reason + length);
    else
        message_set(why, "it lacks a library: %s", reason);
}

bool plugin_open(const char *path, plugin *out, clarion_message *why)
{
    *out = (plugin){.library = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    if (!out->library) {
        explain_load_failure(path, dlerror(), why);
        return false;
    }
    if (!adopt_backend(out, why)) {
        plugin_close(out);
        return false;
    }
    return true;
}

void plugin_close(plugin *p)
{
    dlclose(p->library);
}

op_slots op_slots_primitive(const op_slots *all)
{
#define KEEP(slot) .slot = all->math.slot,
    return (op_slots){.math = {PRIMITIVE_MATH_SLOTS(KEEP)}};
}
