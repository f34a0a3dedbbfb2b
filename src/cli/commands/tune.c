/* clarion tune: search for faster knobs on the chosen device, and show or reset what is saved. */
#include <string.h>

#include "cli/command.h"
#include "cli/tune/search.h"
#include "core/options.h"

enum { DEFAULT_SECONDS = 180 };

static const clarion_setting *setting_named(const clarion_device *device, const char *name)
{
    const clarion_setting *setting;
    for (size_t i = 0; (setting = clarion_device_get_setting(device, i)); i++)
        if (strcmp(setting->name, name) == 0)
            return setting;
    return NULL;
}

/* The tuner is valid while `device` is open. */
static clarion_status tuner_describe(tuner *t, const clarion_device *device, clarion_message *error)
{
    const clarion_setting *schedule = setting_named(device, "schedule");
    t->info = clarion_device_get_info(device);
    if (strncmp(t->info->id, "opencl:", strlen("opencl:")) != 0 || !schedule ||
        !setting_named(device, "tuning"))
        return FAIL(error, CLARION_ERR_UNSUPPORTED, "%s (%s) has nothing to tune", t->info->id,
                    t->info->name);
    const void *table;
    TRY(checked(clarion_extension_find("opencl", CLARION_OPENCL_TUNING, &table), error));
    t->table = table;
    t->schedule = schedule->value;
    const clarion_opencl_knob *knob;
    for (size_t i = 0; (knob = t->table->knob(i)) && t->knob_count < MAX_KNOBS; i++)
        if (strcmp(knob->schedule, t->schedule) == 0)
            t->knobs[t->knob_count++] = knob;
    return CLARION_OK;
}

static clarion_status check_knob_names(const tuner *t, clarion_message *error)
{
    const char *names[MAX_KNOBS + 1] = {NULL};
    size_t unused;
    for (size_t i = 0; i < t->knob_count; i++)
        names[i] = t->knobs[i]->name;
    for (const char *const *word = t->args->words.items; *word; word++)
        if (!choice_find(names, *word, &unused))
            return FAIL(error, CLARION_ERR_VALUE,
                        "the %s schedule has no knob '%s'; give show or reset alone, or else %s",
                        t->schedule, *word, format_choices(names).text);
    return CLARION_OK;
}

/* The tuning that a newly opened handle uses. An option may override the saved one. */
static clarion_status show(const tuner *t, clarion_message *error)
{
    clarion_device *device;
    TRY(device_open(t->args, &device, error));
    const clarion_setting *in_force = setting_named(device, "tuning");
    printf("%s (%s), %s schedule\ntuning  %s (%s)\n\n", t->info->id, t->info->name, t->schedule,
           in_force->value, in_force->reason);
    for (size_t i = 0; i < t->knob_count; i++) {
        const clarion_opencl_knob *knob = t->knobs[i];
        const char *value = knob_value_in(knob, in_force->value);
        printf("%-16s %-8s %s: %s\n", knob->name, value ? value : "default", knob->meaning,
               format_choices(knob->values).text);
    }
    clarion_device_release(device);
    return CLARION_OK;
}

static bool is_action(const arguments *args, const char *action)
{
    return args->words.count == 1 && strcmp(args->words.items[0], action) == 0;
}

static exit_status act(tuner *t, const clarion_device *device, clarion_message *error)
{
    const arguments *args = t->args;
    clarion_status status = tuner_describe(t, device, error);
    if (status == CLARION_OK && is_action(args, "reset")) {
        status = t->table->save(t->info, t->schedule, "off", args->options.items, error);
    } else if (status == CLARION_OK && !is_action(args, "show")) {
        if (check_knob_names(t, error) != CLARION_OK)
            return EXIT_USAGE;
        status = tuner_search(t, setting_named(device, "tuning")->value,
                              args->budget > 0 ? args->budget : DEFAULT_SECONDS, error);
    }
    return exit_status_of(status == CLARION_OK ? show(t, error) : status);
}

static exit_status run(const arguments *args, clarion_message *error)
{
    tuner t = {.args = args};
    clarion_device *device;
    /* Only a search reads the file with this handle, and so warns of a bad one. */
    bool searches = !is_action(args, "show") && !is_action(args, "reset");
    const char *const more[] = {searches ? "tuning=auto" : "tuning=off", NULL};
    if (tuner_open_device(&t, more, &device, error) != CLARION_OK)
        return EXIT_FAILED;
    exit_status status = act(&t, device, error);
    clarion_device_release(device);
    return status;
}

const command tune_command = {
    .name = "tune",
    .synopsis = "[show | reset | KNOB...] [FLAG]...",
    .summary = "Search for faster kernel settings on the chosen device",
    .details =
        "It tries each value of each knob, or of those named, against the best so far. One\n"
        "that is right, and faster beyond the noise, is saved in the cache folder at once, and\n"
        "every later process uses it. Run it on an idle machine; it is safe to interrupt.\n"
        "show lists the knobs and what is in force. reset goes back to the defaults.\n",
    .flags = FLAG_DEVICE | FLAG_OPTION | FLAG_BUDGET,
    .max_words = SIZE_MAX,
    .run = run,
};
