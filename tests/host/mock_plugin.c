/*
 * A plugin for tests: the reference backend with one change. A copy named clarion-MODE.so runs in
 * that mode, and takes the mode as its backend's name.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <clarion/backend.h>

#include "core/util.h"

static const clarion_backend *reference;
static char mode[64];
static clarion_math_table math;
static clarion_activation_table activation;

/* What follows the vtable stands for the slots of a later release. */
static struct {
    clarion_backend vtable;
    const void *later_slots[4];
} mine;

/* The mode "zoo" has all of these devices, and any other the first alone. */
static const struct {
    const char *name;
    clarion_device_kind kind;
    const char *unusable;
} zoo[] = {
    {"Ash Elm \"processor\"", CLARION_DEVICE_CPU, NULL},
    {"Yew board", CLARION_DEVICE_DISCRETE_GPU, "it lacks 64-bit integers"},
    {"Ash Elm engine", CLARION_DEVICE_ACCELERATOR, NULL},
    {"Ash graphics", CLARION_DEVICE_INTEGRATED_GPU, NULL},
    {"Fir board", CLARION_DEVICE_DISCRETE_GPU, NULL},
};
static clarion_device_info devices[COUNT_OF(zoo)];
static char ids[COUNT_OF(zoo)][96];

static bool is_mode(const char *name)
{
    return strcmp(mode, name) == 0;
}

static clarion_status device_count(const clarion_host *host, size_t *count, clarion_message *error)
{
    TRY(reference->device_count(host, count, error));
    *count = is_mode("zoo") ? COUNT_OF(zoo) : 1;
    for (size_t i = 0; i < *count; i++) {
        snprintf(ids[i], sizeof ids[i], "%s:%zu", mode, i);
        devices[i] = *reference->device_describe(0);
        devices[i].id = ids[i];
        devices[i].name = is_mode("zoo") ? zoo[i].name : "Mock";
        devices[i].kind = is_mode("zoo") ? zoo[i].kind : CLARION_DEVICE_REFERENCE;
        devices[i].unusable = zoo[i].unusable;
        devices[i].dtypes &= ~CLARION_DTYPE_BIT(CLARION_F64) & ~CLARION_DTYPE_BIT(CLARION_C128);
        if (is_mode("no-bytes"))
            devices[i].dtypes &= ~CLARION_DTYPE_BIT(CLARION_U8);
        if (is_mode("nameless"))
            devices[i].vendor = NULL;
        if (is_mode("sizeless"))
            devices[i].size = 0;
    }
    return CLARION_OK;
}

static const clarion_device_info *device_describe(size_t index)
{
    return &devices[index];
}

static clarion_status context_create(const clarion_host *host, size_t index,
                                     clarion_context **context, clarion_message *error)
{
    (void)index;
    if (!is_mode("lost"))
        return reference->context_create(host, 0, context, error);
    snprintf(error->text, sizeof error->text, "the device fell off the bus");
    return CLARION_ERR_DEVICE;
}

static clarion_status activate(clarion_queue *queue, const clarion_activation_args *args,
                               clarion_message *error)
{
    clarion_activation_args changed = *args;
    if (is_mode("shy"))
        return CLARION_DECLINED;
    if (is_mode("wrong") && args->op == CLARION_OP_GELU)
        changed.op = CLARION_OP_SILU;
    return reference->activation->elementwise(queue, &changed, error);
}

/* As a plugin that was written before there were residuals, and has been built again since. */
static clarion_status multiply_without_residual(clarion_queue *queue,
                                                const clarion_matmul_args *args,
                                                clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args))
        return CLARION_DECLINED;
    clarion_matmul_args known;
    memcpy(&known, args, args->size);
    known.size = offsetof(clarion_matmul_args, residual);
    return reference->math->matmul(queue, &known, error);
}

/* As the same plugin's first binary, which must get no struct that is longer than it knows. */
static clarion_status multiply_as_released(clarion_queue *queue, const clarion_matmul_args *args,
                                           clarion_message *error)
{
    if (args->size > offsetof(clarion_matmul_args, residual))
        abort();
    return reference->math->matmul(queue, args, error);
}

static const void *never_called(const char *name)
{
    (void)name;
    abort();
}

static void apply_mode(clarion_backend *b)
{
    if (is_mode("future"))
        b->abi_version = CLARION_ABI_VERSION + 1;
    if (is_mode("longer"))
        b->size = sizeof mine;
    if (is_mode("shorter")) {
        b->size = offsetof(clarion_backend, extension);
        b->extension = never_called;
        activation.size = offsetof(clarion_activation_table, softmax);
        memset(&activation.softmax, 0xff, sizeof activation.softmax);
        math.size = offsetof(clarion_math_table, general);
        memset(&math.general, 0xff, sizeof math.general);
        math.matmul = multiply_as_released;
    }
    if (is_mode("shy")) {
        math.features = 0;
        math.matmul = multiply_without_residual;
    }
    if (is_mode("stump"))
        b->size = offsetof(clarion_backend, buffer_create);
    if (is_mode("no-read"))
        b->buffer_read = NULL;
    if (is_mode("no-math"))
        b->math = NULL;
    if (is_mode("no-reduce"))
        math.size = offsetof(clarion_math_table, reduce);
    if (is_mode("half-queued"))
        b->queue_flush = b->queue_sync;
    if (is_mode("usurper"))
        b->name = "reference";
}

static bool find_reference(void)
{
    char file[PATH_MAX];
    const char *build = getenv("top_builddir");
    snprintf(file, sizeof file, "%s/plugins/.libs/clarion-reference.so", build ? build : ".");
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    void *entry = library ? dlsym(library, "clarion_backend_entry") : NULL;
    reference = entry ? ((clarion_backend_entry_fn)entry)(CLARION_ABI_VERSION) : NULL;
    return reference != NULL;
}

const clarion_backend *clarion_backend_entry(uint32_t abi_version)
{
    Dl_info self;
    (void)abi_version;
    if (!dladdr(mode, &self) || sscanf(basename(self.dli_fname), "clarion-%63[^.]", mode) != 1 ||
        is_mode("silent") || !find_reference())
        return NULL;

    math = *reference->math;
    activation = *reference->activation;
    activation.elementwise = activate;

    clarion_backend *b = &mine.vtable;
    *b = *reference;
    b->name = mode;
    b->device_count = device_count;
    b->device_describe = device_describe;
    b->context_create = context_create;
    b->math = &math;
    b->activation = &activation;
    apply_mode(b);
    return b;
}
