/*
 * A host without libclarion: it loads a plugin and calls the vtable. Nothing validates these
 * calls, so each must keep to what <clarion/backend/base.h> lets a slot assume.
 *
 *   cc direct.c $(pkg-config --cflags clarion) -ldl -o direct
 *   ./direct "$(pkg-config --variable=plugindir clarion)/clarion-opencl.so"
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include <clarion/backend.h>

/* An older plugin has a shorter table, and any plugin may leave an optional slot NULL. */
#define HAS_SLOT(table, slot)                                                                      \
    ((table) && (const char *)&(table)->slot < (const char *)(table) + (table)->size &&            \
     (table)->slot)

static clarion_message error;

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "direct: %s\n", why);
    exit(EXIT_FAILURE);
}

static void check(clarion_status status)
{
    if (status == CLARION_DECLINED)
        die("the plugin declined the call, and only libclarion has rules to fall back on");
    if (status != CLARION_OK)
        die(error.text);
}

/* The plugin is never unloaded: drivers do not survive that. */
static const clarion_backend *load(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin)
        die(dlerror());
    clarion_backend_entry_fn entry =
        (clarion_backend_entry_fn)dlsym(plugin, "clarion_backend_entry");
    if (!entry)
        die("this is not a Clarion plugin");
    const clarion_backend *backend = entry(CLARION_ABI_VERSION);
    if (!backend || backend->abi_version != CLARION_ABI_VERSION)
        die("the plugin has another ABI version");
    return backend;
}

static size_t first_usable_device(const clarion_backend *backend, const clarion_host *host)
{
    size_t count;
    check(backend->device_count(host, &count, &error));
    for (size_t i = 0; i < count; i++)
        if (!backend->device_describe(i)->unusable)
            return i;
    die("no device is usable");
}

static void gelu_in_place(const clarion_backend *backend, clarion_queue *queue, float *values,
                          int64_t count)
{
    uint64_t bytes = (uint64_t)count * sizeof *values;
    clarion_buffer *buffer;
    check(backend->buffer_create(queue, bytes, &buffer, &error));
    check(backend->buffer_write(queue, buffer, 0, values, bytes, true, &error));

    const int64_t stride = 1;
    const clarion_view view = {
        .buffer = buffer, .shape = &count, .strides = &stride, .rank = 1, .dtype = CLARION_F32};
    const clarion_activation_args args = {
        .size = sizeof args, .op = CLARION_OP_GELU, .inputs = &view, .output = &view};
    if (!HAS_SLOT(backend, activation) || !HAS_SLOT(backend->activation, elementwise))
        die("the plugin has no activations");
    check(backend->activation->elementwise(queue, &args, &error));

    check(backend->buffer_read(queue, buffer, 0, values, bytes, &error));
    check(backend->queue_sync(queue, &error));
    backend->buffer_destroy(queue, buffer);
}

int main(int argc, char **argv)
{
    static const clarion_host host = {.size = sizeof host};
    if (argc != 2)
        die("give the path of a plugin, such as clarion-opencl.so");

    const clarion_backend *backend = load(argv[1]);
    size_t device = first_usable_device(backend, &host);
    printf("on %s\n", backend->device_describe(device)->name);

    clarion_context *context;
    clarion_queue *queue;
    check(backend->context_create(&host, device, &context, &error));
    check(backend->queue_create(context, NULL, &queue, &error));

    enum { COUNT = 6 };
    float values[COUNT] = {-2, -1, 0, 1, 2, 3};
    gelu_in_place(backend, queue, values, COUNT);
    printf("%-10s", "gelu");
    for (int i = 0; i < COUNT; i++)
        printf(" %9.6f", values[i]);
    putchar('\n');

    backend->queue_destroy(queue);
    backend->context_destroy(context);
    return EXIT_SUCCESS;
}
