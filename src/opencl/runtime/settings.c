#include "opencl/runtime/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/runtime/context.h"

void setting_list_destroy(setting_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->texts[i]);
}

clarion_status queue_add_setting(clarion_queue *queue, const char *name, const char *value,
                                 const char *reason, clarion_message *error)
{
    setting_list *list = &queue->runtime->settings;
    char *text;
    if (list->count == MAX_SETTINGS || asprintf(&text, "%s%c%s", value, 0, reason) < 0)
        return FAIL_MEMORY(error);
    list->texts[list->count] = text;
    list->items[list->count++] =
        (clarion_setting){sizeof(clarion_setting), name, text, text + strlen(text) + 1};
    return CLARION_OK;
}

const clarion_setting *queue_setting(const clarion_queue *queue, size_t index)
{
    const setting_list *list = &queue->runtime->settings;
    return index < list->count ? &list->items[index] : NULL;
}
