#include "onnxruntime/base/settings.h"

#include <stdio.h>
#include <string.h>

#include "core/options.h"

/* ONNX Runtime stores a provider's options among the session's, with this prefix. */
static const char option_prefix[] = "ep.clarionexecutionprovider.";

/* The provider's own options, besides `device`. All others are the device's. */
static const char *const own_names[] = {"activations", "dry_run", "initializers",
                                        "partitions",  "report",  "tensors"};

static bool is_own(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(own_names); i++) {
        if (strcmp(own_names[i], name) == 0)
            return true;
    }
    return false;
}

/* `own` is a list of "name=value". */
static clarion_status read_own_options(const char *const *own, provider_settings *settings)
{
    static const char *const initializers[] = {"keep", "drop", NULL};
    static const char *const activations[] = {"f32", "half", NULL};
    static const char *const tensors[] = {"host", "copied", "device", NULL};
    static const char *const partitions[] = {"auto", "all", NULL};
    static const char *const booleans[] = {"false", "true", NULL};
    settings->report_path = option_get(own, "report");
    size_t choice;
    TRY(option_get_choice(own, "dry_run", booleans, &choice, failure()));
    settings->is_dry = choice == 1;
    TRY(option_get_choice(own, "activations", activations, &choice, failure()));
    settings->rounds_activations = choice == 1;
    TRY(option_get_choice(own, "initializers", initializers, &choice, failure()));
    settings->drops_initializers = choice == 1;
    TRY(option_get_choice(own, "tensors", tensors, &choice, failure()));
    settings->tensors = (tensor_memory)choice;
    TRY(option_get_choice(own, "partitions", partitions, &choice, failure()));
    /* Tensors that the host keeps on the device would cross for the CPU provider instead. */
    settings->claims_all |= choice == 1 || settings->tensors == TENSORS_ON_DEVICE;
    if (settings->tensors == TENSORS_ON_DEVICE && !settings->drops_initializers)
        return REFUSE(CLARION_ERR_VALUE,
                      "tensors=device needs initializers=drop, or ONNX Runtime would keep a second "
                      "copy of each weight on the device. With it, AddInitializer() has no effect "
                      "on Clarion's nodes: use AddExternalInitializers() to replace a weight");
    return CLARION_OK;
}

static bool is_set(const OrtKeyValuePairs *entries, const char *key)
{
    const char *text = ort->GetKeyValue(entries, key);
    return text && strcmp(text, "1") == 0;
}

static clarion_status read_entries(const OrtKeyValuePairs *entries, arena *storage,
                                   provider_settings *settings)
{
    const char *const *keys, *const *values;
    size_t count, own_count = 0, device_count = 0;
    ort->GetKeyValuePairs(entries, &keys, &values, &count);
    const char **own = ARENA_NEW(storage, const char *, count + 1);
    const char **device = ARENA_NEW(storage, const char *, count + 2);
    const char **dry = ARENA_NEW(storage, const char *, count + 2);
    if (!own || !device || !dry)
        return OUT_OF_MEMORY();

    *settings = (provider_settings){
        .device_options = device,
        .dry_options = dry,
        .claims_all = is_set(entries, "session.disable_cpu_ep_fallback"),
        .wants_context_model = is_set(entries, "ep.context_enable"),
    };
    for (size_t i = 0; i < count; i++) {
        if (strncmp(keys[i], option_prefix, strlen(option_prefix)) != 0)
            continue;
        const char *name = keys[i] + strlen(option_prefix);
        size_t size = strlen(name) + strlen(values[i]) + sizeof "=";
        char *option = ARENA_NEW(storage, char, size);
        if (!option)
            return OUT_OF_MEMORY();
        snprintf(option, size, "%s=%s", name, values[i]);
        if (strcmp(name, "device") == 0)
            settings->selector = *values[i] ? option + strlen("device=") : NULL;
        else if (is_own(name))
            own[own_count++] = option;
        else
            device[device_count++] = option;
    }
    TRY(read_own_options(own, settings));

    memcpy(dry, device, device_count * sizeof *dry);
    dry[device_count] = "dry_run=true";
    /* The session's own handles always compute, whatever CLARION_DRY_RUN says. */
    if (option_get(own, "dry_run"))
        device[device_count] = "dry_run=false";
    return CLARION_OK;
}

clarion_status settings_read(const OrtSessionOptions *options, arena *storage,
                             provider_settings *settings)
{
    OrtKeyValuePairs *entries;
    ORT_TRY(GetSessionOptionsConfigEntries(options, &entries));
    clarion_status status = read_entries(entries, storage, settings);
    ort->ReleaseKeyValuePairs(entries);
    return status;
}
