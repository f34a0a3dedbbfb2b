#include "onnxruntime/provider.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnxruntime/execute.h"
#include "onnxruntime/partition.h"

/* ONNX Runtime files a provider's options among the session's, under this. */
static const char option_prefix[] = "ep.clarionexecutionprovider.";

typedef struct provider {
    OrtEp base;
    const OrtLogger *logger;
    arena options;
    lane_pool lanes;
    clarion_dtype_set device_dtypes;
} provider;

/* A partition, ready to run. */
typedef struct compiled {
    OrtNodeComputeInfo base;
    provider *provider;
    plan plan;
} compiled;

static OrtStatus *create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context,
                               void **state)
{
    (void)context;
    *state = info;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *info, void *state)
{
    (void)info;
    (void)state;
}

static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *context)
{
    (void)state;
    const compiled *c = (const compiled *)info;
    lane_pool *lanes = &c->provider->lanes;
    lane *l;
    clarion_status status = lane_borrow(lanes, &l);
    if (status == CLARION_OK)
        status = lane_return(lanes, l, execute_plan(&c->plan, l, context));
    return to_ort(status);
}

static void release_compiled(OrtEp *ep, OrtNodeComputeInfo **infos, size_t count)
{
    (void)ep;
    for (size_t i = 0; i < count; i++) {
        if (infos[i])
            plan_clear(&((compiled *)infos[i])->plan);
        free(infos[i]);
        infos[i] = NULL;
    }
}

static clarion_status compile_one(provider *p, const OrtGraph *source, const OrtNode *fused,
                                  OrtNodeComputeInfo **info)
{
    compiled *c = malloc(sizeof *c);
    if (!c)
        return OUT_OF_MEMORY();
    *c = (compiled){{API_VERSION, create_state, compute, release_state}, .provider = p};
    *info = &c->base;

    lane *l;
    TRY(lane_borrow(&p->lanes, &l));
    TRY(lane_return(&p->lanes, l, plan_make(&c->plan, source, fused, l)));
    plan_log(&c->plan, p->logger);
    return CLARION_OK;
}

static OrtStatus *compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused_nodes,
                          size_t count, OrtNodeComputeInfo **infos, OrtNode **context_nodes)
{
    (void)context_nodes;
    for (size_t i = 0; i < count; i++) {
        infos[i] = NULL;
        clarion_status status = compile_one((provider *)ep, graphs[i], fused_nodes[i], &infos[i]);
        if (status != CLARION_OK) {
            release_compiled(ep, infos, i + 1);
            return to_ort(status);
        }
    }
    return NULL;
}

static OrtStatus *get_capability(OrtEp *ep, const OrtGraph *source, OrtEpGraphSupportInfo *claims)
{
    const provider *p = (const provider *)ep;
    return to_ort(partition_graph(source, p->device_dtypes, p->logger, claims));
}

static const char *get_name(const OrtEp *ep)
{
    (void)ep;
    return PROVIDER_NAME;
}

/* "device" is the selector. The rest are Clarion's device options, which it checks itself. */
static clarion_status copy_options(provider *p, const OrtKeyValuePairs *entries)
{
    const char *const *keys, *const *values;
    size_t count;
    ort->GetKeyValuePairs(entries, &keys, &values, &count);
    const char **options = ARENA_NEW(&p->options, const char *, count + 1);
    if (!options)
        return OUT_OF_MEMORY();
    p->lanes.options = options;

    for (size_t i = 0; i < count; i++) {
        if (strncmp(keys[i], option_prefix, strlen(option_prefix)) != 0)
            continue;
        const char *name = keys[i] + strlen(option_prefix);
        size_t size = strlen(name) + strlen(values[i]) + sizeof "=";
        char *option = ARENA_NEW(&p->options, char, size);
        if (!option)
            return OUT_OF_MEMORY();
        snprintf(option, size, "%s=%s", name, values[i]);
        if (strcmp(name, "device") == 0)
            p->lanes.selector = option + strlen("device=");
        else
            *options++ = option;
    }
    return CLARION_OK;
}

static clarion_status open_device(provider *p, const OrtSessionOptions *options)
{
    OrtKeyValuePairs *entries;
    ORT_TRY(GetSessionOptionsConfigEntries(options, &entries));
    clarion_status status = copy_options(p, entries);
    ort->ReleaseKeyValuePairs(entries);
    TRY(status);

    lane *l;
    TRY(lane_borrow(&p->lanes, &l));
    const clarion_device_info *info = clarion_device_get_info(l->handles[ON_DEVICE]);
    p->lanes.selector = info->id; /* Later lanes must agree, whatever the environment then says. */
    p->device_dtypes = info->dtypes;
    ort_log(p->logger, ORT_LOGGING_LEVEL_INFO, "Clarion runs on %s, %s", info->id, info->name);
    return lane_return(&p->lanes, l, CLARION_OK);
}

clarion_status provider_create(const OrtSessionOptions *options, const OrtLogger *logger,
                               OrtEp **ep)
{
    provider *p = malloc(sizeof *p);
    if (!p)
        return OUT_OF_MEMORY();
    *p = (provider){
        .base = {.ort_version_supported = API_VERSION,
                 .GetName = get_name,
                 .GetCapability = get_capability,
                 .Compile = compile,
                 .ReleaseNodeComputeInfos = release_compiled},
        .logger = logger,
        .lanes = {.lock = PTHREAD_MUTEX_INITIALIZER},
    };
    clarion_status status = open_device(p, options);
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
    lane_pool_clear(&p->lanes);
    arena_clear(&p->options);
    free(p);
}
