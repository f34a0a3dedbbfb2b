#include "onnxruntime/api/provider.h"

#include <stdlib.h>

#include "onnxruntime/api/compiled.h"
#include "onnxruntime/io/sharing.h"
#include "onnxruntime/passes/partition.h"

typedef struct provider {
    OrtEp base;
    arena storage; /* Holds the settings' text. */
    session session;
    clarion_dtype_set device_dtypes;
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
    return to_ort(partition_graph(source, p->device_dtypes, &s->settings, s->logger, claims));
}

static const char *get_name(const OrtEp *ep)
{
    (void)ep;
    return PROVIDER_NAME;
}

static clarion_status open_device(provider *p, const OrtSessionOptions *options,
                                  const char *selector)
{
    session *s = &p->session;
    TRY(settings_read(options, &p->storage, &s->settings));
    s->handles.selector = s->settings.selector ? s->settings.selector : selector;
    s->handles.options = s->settings.device_options;

    handle_pair *h;
    TRY(handles_borrow(&s->handles, &h));
    const clarion_device_info *info = clarion_device_get_info(h->of[ON_DEVICE]);
    s->handles.selector =
        info->id; /* Later handles must open this device, even if the environment changes. */
    p->device_dtypes = info->dtypes;
    ort_log(s->logger, ORT_LOGGING_LEVEL_INFO, "Clarion runs on %s, %s", info->id, info->name);
    clarion_status status =
        handles_wait(h, sharing_probe(h->of[ON_DEVICE], &s->access.shares_host));
    handles_return(&s->handles, h);
    return status;
}

clarion_status provider_create(const OrtSessionOptions *options, const char *selector,
                               const OrtLogger *logger, OrtEp **ep)
{
    provider *p = malloc(sizeof *p);
    if (!p)
        return OUT_OF_MEMORY();
    *p = (provider){
        .base = {.ort_version_supported = API_VERSION,
                 .GetName = get_name,
                 .GetCapability = get_capability,
                 .Compile = compile,
                 .ReleaseNodeComputeInfos = release_partitions},
        .session = {.logger = logger,
                    .handles = {.lock = PTHREAD_MUTEX_INITIALIZER},
                    .planning = PTHREAD_MUTEX_INITIALIZER},
    };
    clarion_status status = open_device(p, options, selector);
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
    arena_clear(&p->storage);
    free(p);
}
