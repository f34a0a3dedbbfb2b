/* One plugin file. */
#ifndef DEVICE_PLUGIN_H
#define DEVICE_PLUGIN_H

#include "core/message.h"

/* A plugin's op tables at the size that we know, with NULL for what it lacks. */
typedef struct op_slots {
    clarion_activation_table activation;
    clarion_norm_table norm;
    clarion_math_table math;
} op_slots;

typedef struct plugin {
    void *library;
    clarion_backend backend; /* Likewise at our size. */
    op_slots slots;
} plugin;

/* Load and check a file. If it cannot serve, say why and return false. */
bool plugin_open(const char *path, plugin *out, clarion_message *why);
void plugin_close(plugin *p);

/* The primitive slots alone. */
op_slots op_slots_primitive(const op_slots *all);

#endif
