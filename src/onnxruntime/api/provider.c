#include "onnxruntime/api/provider.h"

#include <stdlib.h>

#include "onnxruntime/api/compiled.h"
#include "onnxruntime/base/report.h"
#include "onnxruntime/io/sharing.h"
#include "onnxruntime/passes/partition.h"

/* OrtEp as ONNX Runtime 1.27 has it, which the headers that we build with may not. */
typedef struct ep_methods {
    char of_1_24[offsetof(OrtEp, IsConcurrentRunSupported) + sizeof(void *)];
    void *unused[8]; /* From Sync to OnSessionInitializationEnd. */
    OrtStatus *(*get_default_memory_device)(const OrtEp *ep, const OrtMemoryDevice **place);
    void *release_captured_graph;
} ep_methods;

#if ORT_API_VERSION >= 27
_Static_assert(offsetof(ep_methods, get_default_memory_device) ==
                   offsetof(OrtEp, GetDefaultMemoryDevice),
               "ep_methods does not match OrtEp");
#endif

typedef struct provider {
    union {
        OrtEp base;
        ep_methods later;
    };
    OrtMemoryInfo *host_memory;
    arena storage; /* Holds the settings' text. */
    session session;
    const clarion_device_info *device;
    FILE *report;
} provider;

static void release_partitions(OrtEp *ep, OrtNodeComputeInfo **infos, size_t count)
{
    (void)ep;
    for (size_t i = 0; i < count; i++) {
        compiled_release(infos[i]);
        infos[i] = NULL;
    }
}

static OrtStatus *compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused_nodes,
                          size_t count, OrtNodeComputeInfo **infos, OrtNode **context_nodes)
{
    (void)context_nodes;
    session *s = &((provider *)ep)->session;
    if (s->settings.wants_context_model)
        return to_ort(REFUSE(CLARION_ERR_UNSUPPORTED,
                             "a compiled model cannot be saved, as ep.context_enable and "
                             "ModelCompiler ask. Load the original model instead: its kernels are "
                             "kept in Clarion's program cache after their first use"));
    for (size_t i = 0; i < count; i++) {
        clarion_status status = compiled_create(s, graphs[i], fused_nodes[i], &infos[i]);
        if (status != CLARION_OK) {
            release_partitions(ep, infos, i);
            return to_ort(status);
        }
    }
    return NULL;
}

static OrtStatus *get_capability(OrtEp *ep, const OrtGraph *source, OrtEpGraphSupportInfo *claims)
{
    const provider *p = (const provider *)ep;
    const session *s = &p->session;
    return to_ort(partition_graph(source, p->device, &s->settings, s->logger, p->report, claims));
}

static const char *get_name(const OrtEp *ep)
{
    (void)ep;
    return PROVIDER_NAME;
}

static OrtStatus *get_default_memory_device(const OrtEp *ep, const OrtMemoryDevice **place)
{
    const provider *p = (const provider *)ep;
    const device_memory *memory = p->session.access.device;
    *place = ort->GetEpApi()->MemoryInfo_GetMemoryDevice(memory ? memory->info : p->host_memory);
    return NULL;
}

static clarion_status use_device_memory(session *s, device_memory *memory,
                                        const clarion_device_info *info)
{
    clarion_device *owner;
    TRY(device_memory_handle(memory, &owner));
    if (clarion_device_get_info(owner) != info)
        return REFUSE(CLARION_ERR_VALUE,
                      "tensors=device uses the memory of %s, which the session was given, but the "
                      "option `device` chooses %s",
                      clarion_device_get_info(owner)->id, info->id);
    s->access.device = memory;
    return CLARION_OK;
}

/* `memory` is what the session's device offers, or NULL. */
static clarion_status choose_memory(provider *p, device_memory *memory, clarion_device *device)
{
    session *s = &p->session;
    bool is_on_device = s->settings.tensors == TENSORS_ON_DEVICE;
    if (ort_version >= CHOOSES_MEMORY_SINCE) {
        ORT_TRY(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &p->host_memory));
        p->base.ort_version_supported = CHOOSES_MEMORY_SINCE;
        p->later.get_default_memory_device = get_default_memory_device;
    } else if (is_on_device != (memory != NULL)) {
        return REFUSE(CLARION_ERR_UNSUPPORTED,
                      "before ONNX Runtime 1.27, tensors=device holds for all sessions or for "
                      "none: CLARION_TENSORS decides it when the provider is registered");
    }
    if (is_on_device)
        return use_device_memory(s, memory, clarion_device_get_info(device));
    if (s->settings.tensors == TENSORS_COPIED)
        return CLARION_OK;
    return sharing_probe(device, &s->access.shared_alignment);
}

static clarion_setting find_cache(const clarion_device *device)
{
    static const clarion_setting none = {.value = "off", .reason = "the device compiles nothing"};
    const clarion_setting *setting = handle_setting(device, "cache_dir");
    return setting ? *setting : none;
}

static clarion_status open_device(provider *p, const OrtSessionOptions *options,
                                  const listed_device *given)
{
    session *s = &p->session;
    TRY(settings_read(options, &p->storage, &s->settings));
    TRY(report_open(s->settings.report_path, &p->report));
    s->handles.selector = s->settings.selector ? s->settings.selector : given->selector;
    s->handles.options = s->settings.device_options;

    handle_pair *h;
    TRY(handles_borrow(&s->handles, &h));
    const clarion_device_info *info = clarion_device_get_info(h->of[ON_DEVICE]);
    /* Later handles must open this device, even if the environment changes. */
    s->handles.selector = info->id;
    p->device = info;
    clarion_setting cache = find_cache(h->of[ON_DEVICE]);
    compile_log_open(&s->compile_log, s->logger, p->report, &cache);
    ort_log(s->logger, ORT_LOGGING_LEVEL_INFO, "Clarion runs on %s, %s", info->id, info->name);
    REPORT(p->report, "device", {"device", info->id}, {"name", info->name},
           {"platform", info->platform}, {"driver", info->driver}, {"cache", cache.value},
           {"cache_reason", cache.reason});
    clarion_status status = handles_wait(h, choose_memory(p, given->memory, h->of[ON_DEVICE]));
    handles_return(&s->handles, h);
    return status;
}

clarion_status provider_create(const OrtSessionOptions *options, const listed_device *given,
                               const OrtLogger *logger, OrtEp **ep)
{
    provider *p = calloc(1, sizeof *p);
    if (!p)
        return OUT_OF_MEMORY();
    p->base = (OrtEp){.ort_version_supported = API_VERSION,
                      .GetName = get_name,
                      .GetCapability = get_capability,
                      .Compile = compile,
                      .ReleaseNodeComputeInfos = release_partitions};
    p->session = (session){.logger = logger,
                           .handles = {.lock = PTHREAD_MUTEX_INITIALIZER},
                           .planning = PTHREAD_MUTEX_INITIALIZER};
    clarion_status status = open_device(p, options, given);
    if (status == CLARION_OK)
        *ep = &p->base;
    else
        provider_release(&p->base);
    return status;
}

void provider_release(OrtEp *ep)
{
    provider *p = (provider *)ep;
    if (!p)
        return;
    handle_pool_clear(&p->session.handles);
    pthread_mutex_destroy(&p->session.planning);
    ort->ReleaseMemoryInfo(p->host_memory);
    report_close(p->report);
    arena_clear(&p->storage);
    free(p);
}
