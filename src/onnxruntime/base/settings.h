/* What a session asks of the provider. docs/onnxruntime.md lists the options. */
#ifndef ONNXRUNTIME_BASE_SETTINGS_H
#define ONNXRUNTIME_BASE_SETTINGS_H

#include "onnxruntime/base/arena.h"
#include "onnxruntime/base/ort.h"

typedef struct provider_settings {
    const char *selector;              /* The option `device`, or NULL. */
    const char *const *device_options; /* As for clarion_device_open(), which checks them. */
    bool rounds_activations;           /* Every value that a graph calls a half is stored as one. */
    bool drops_initializers;           /* ONNX Runtime may free its copy of each weight. */
    bool wants_context_model;          /* The session is to be saved with EPContext nodes. */
} provider_settings;

/* The settings' text is kept in `storage`. */
clarion_status settings_read(const OrtSessionOptions *options, arena *storage,
                             provider_settings *settings);

#endif
