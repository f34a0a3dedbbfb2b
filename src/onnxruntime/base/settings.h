/* What a session asks of the provider. docs/onnxruntime.md lists the options. */
#ifndef ONNXRUNTIME_BASE_SETTINGS_H
#define ONNXRUNTIME_BASE_SETTINGS_H

#include "onnxruntime/base/arena.h"
#include "onnxruntime/base/ort.h"

/* The option `tensors`: where a partition's inputs and outputs are. */
typedef enum tensor_memory {
    TENSORS_ON_HOST,
    TENSORS_COPIED, /* On the host too, but never shared with the device. */
    TENSORS_ON_DEVICE
} tensor_memory;

typedef struct provider_settings {
    const char *selector;              /* The option `device`, or NULL. */
    const char *const *device_options; /* As for clarion_device_open(), which checks them. */
    const char *const *dry_options;    /* The same, for a handle that only compiles. */
    const char *report_path;           /* The option `report`, or NULL. */
    tensor_memory tensors;
    bool rounds_activations;  /* Every value that a graph calls a half is stored as one. */
    bool drops_initializers;  /* ONNX Runtime may free its copy of each weight. */
    bool claims_all;          /* Even a partition that does not pay for itself. */
    bool is_dry;              /* A run compiles what its sizes need, and then fails. */
    bool wants_context_model; /* The session is to be saved with EPContext nodes. */
} provider_settings;

/* The settings' text is kept in `storage`. */
clarion_status settings_read(const OrtSessionOptions *options, arena *storage,
                             provider_settings *settings);

#endif
