/* clarion devices: what there is, what would be chosen, and how each would be driven. */
#include <inttypes.h>

#include "cli/command.h"

typedef struct entry {
    const clarion_device_info *info;
    clarion_device *handle; /* NULL if the device cannot be opened. */
    const char *problem;    /* The reason, if it cannot. */
    bool is_chosen;
} entry;

static const struct {
    uint64_t bit;
    const char *key;
    const char *text;
} features[] = {
    {CLARION_FEATURE_HOST_MEMORY, "host_memory", "shares host memory"},
    {CLARION_FEATURE_DENORMALS, "denormals", "keeps f32 denormals"},
    {CLARION_FEATURE_FMA, "fma", "fused multiply-add"},
};

static const char *kind_name(clarion_device_kind kind)
{
    static const char *const names[] = {"unknown",     "discrete GPU", "integrated GPU",
                                        "accelerator", "CPU",          "reference"};
    return names[kind < COUNT_OF(names) ? kind : 0];
}

static void print_field(const char *label, const char *text)
{
    if (text && *text)
        printf("    %-15s %s\n", label, text);
}

static void print_capabilities(const clarion_device_info *info)
{
    clarion_message line;
    message_set(&line, "%s, %" PRIu32 " compute unit%s", kind_name(info->kind), info->compute_units,
                info->compute_units == 1 ? "" : "s");
    print_field("kind", line.text);
    print_field("vendor", info->vendor);
    print_field("platform", info->platform);
    print_field("driver", info->driver);

    message_set(&line, "%s, at most %s in one buffer", format_bytes(info->memory_bytes).text,
                format_bytes(info->max_buffer_bytes).text);
    print_field("memory", info->memory_bytes ? line.text : NULL);
    print_field("dtypes", format_dtype_list(info->dtypes).text);

    line.text[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (info->features & features[i].bit)
            message_append(&line, "%s%s", line.text[0] ? ", " : "", features[i].text);
    print_field("features", line.text);
}

void device_print(const clarion_device_info *info, const clarion_device *handle)
{
    print_capabilities(info);
    const clarion_setting *setting;
    for (size_t i = 0; handle && (setting = clarion_device_get_setting(handle, i)); i++) {
        printf("    %-15s %s", setting->name, setting->value);
        if (setting->reason && *setting->reason)
            printf(" (%s)", setting->reason);
        putchar('\n');
    }
}

static void print_entry(const entry *e)
{
    printf("%s  %s%s\n", e->info->id, e->info->name, e->is_chosen ? "  (chosen)" : "");
    device_print(e->info, e->handle);
    print_field("unusable", e->problem);
}

static void json_settings(json *out, const clarion_device *handle)
{
    const clarion_setting *setting;
    json_open(out, "settings", '{');
    for (size_t i = 0; handle && (setting = clarion_device_get_setting(handle, i)); i++) {
        json_open(out, setting->name, '{');
        json_string(out, "value", setting->value);
        json_string(out, "reason", setting->reason);
        json_close(out, '}');
    }
    json_close(out, '}');
}

static void json_entry(json *out, const entry *e)
{
    json_open(out, NULL, '{');
    json_string(out, "id", e->info->id);
    json_string(out, "name", e->info->name);
    json_bool(out, "chosen", e->is_chosen);
    json_string(out, "unusable", e->problem);
    json_string(out, "kind", kind_name(e->info->kind));
    json_string(out, "vendor", e->info->vendor);
    json_string(out, "platform", e->info->platform);
    json_string(out, "driver", e->info->driver);
    json_integer(out, "compute_units", e->info->compute_units);
    json_integer(out, "memory_bytes", e->info->memory_bytes);
    json_integer(out, "max_buffer_bytes", e->info->max_buffer_bytes);
    json_dtypes(out, "dtypes", e->info->dtypes);
    json_open(out, "features", '{');
    for (size_t i = 0; i < COUNT_OF(features); i++)
        json_bool(out, features[i].key, e->info->features & features[i].bit);
    json_close(out, '}');
    json_settings(out, e->handle);
    json_close(out, '}');
}

/* `out` is NULL for text. */
static void list_devices(const arguments *args, const clarion_device_info *chosen, size_t count,
                         json *out)
{
    for (size_t i = 0; i < count; i++) {
        entry e = {0};
        clarion_message why;
        if (clarion_device_describe(i, &e.info) != CLARION_OK)
            continue;
        e.problem = e.info->unusable;
        e.is_chosen = e.info == chosen;
        if (!e.problem && checked(clarion_device_open(e.info->id, args->options.items, &e.handle),
                                  &why) != CLARION_OK)
            e.problem = why.text;

        if (out) {
            json_entry(out, &e);
        } else {
            fputs(i ? "\n" : "", stdout);
            print_entry(&e);
        }
        clarion_device_release(e.handle);
    }
}

static exit_status run(const arguments *args, clarion_message *error)
{
    size_t count;
    if (checked(clarion_device_count(&count), error) != CLARION_OK)
        return EXIT_FAILED;

    clarion_device *device = NULL;
    clarion_status status = device_open(args, &device, error);
    const clarion_device_info *chosen = device ? clarion_device_get_info(device) : NULL;
    if (args->json) {
        json out = {.stream = stdout};
        json_open(&out, NULL, '{');
        json_string(&out, "chosen", chosen ? chosen->id : NULL);
        json_string(&out, "error", chosen ? NULL : error->text);
        json_open(&out, "devices", '[');
        list_devices(args, chosen, count, &out);
        json_close(&out, ']');
        json_close(&out, '}');
    } else {
        list_devices(args, chosen, count, NULL);
    }
    clarion_device_release(device);
    return exit_status_of(status);
}

const command devices_command = {
    .name = "devices",
    .synopsis = "[FLAG]...",
    .summary = "List the devices, and show which one is chosen",
    .details =
        "Each device is shown with its capabilities, and with the choices made for it, such\n"
        "as its schedule and math mode, and why. It fails if no device is chosen.\n",
    .flags = FLAG_JSON | FLAG_DEVICE | FLAG_OPTION,
    .run = run,
};
