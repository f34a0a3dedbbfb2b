/* What was chosen for a queue, and why: the lines that `clarion info` shows. */
#ifndef OPENCL_RUNTIME_SETTINGS_H
#define OPENCL_RUNTIME_SETTINGS_H

#include "core/message.h"

enum { MAX_SETTINGS = 24 };

/* Start it zeroed. */
typedef struct setting_list {
    size_t count;
    clarion_setting items[MAX_SETTINGS];
    char *texts[MAX_SETTINGS];
} setting_list;

void setting_list_destroy(setting_list *list);

/* While the queue is being made: record a choice. `name` must be static; the rest is copied. */
clarion_status queue_add_setting(clarion_queue *queue, const char *name, const char *value,
                                 const char *reason, clarion_message *error);
const clarion_setting *queue_setting(const clarion_queue *queue, size_t index);

#endif
