/* clarion cache: the OpenCL backend's disk cache of compiled programs. */
#include <inttypes.h>
#include <string.h>

#include <clarion/opencl.h>

#include "cli/command.h"

static void print_usage(const clarion_opencl_cache_usage *usage)
{
    if (usage->folder[0])
        printf("folder   %s\n", usage->folder);
    if (usage->disabled[0])
        printf("off      %s\n", usage->disabled);
    printf("entries  %" PRIu64 "\n", usage->entries);
    printf("size     %s, of at most %s\n", format_bytes(usage->bytes).text,
           format_bytes(usage->limit_bytes).text);
}

static void json_usage(const clarion_opencl_cache_usage *usage)
{
    json out = {.stream = stdout};
    json_open(&out, NULL, '{');
    json_string(&out, "folder", usage->folder[0] ? usage->folder : NULL);
    json_string(&out, "disabled", usage->disabled[0] ? usage->disabled : NULL);
    json_integer(&out, "entries", usage->entries);
    json_integer(&out, "bytes", usage->bytes);
    json_integer(&out, "limit_bytes", usage->limit_bytes);
    json_close(&out, '}');
}

static clarion_status manage(const arguments *args, bool clear, clarion_message *error)
{
    const void *table;
    TRY(checked(clarion_extension_find("opencl", CLARION_OPENCL_CACHE, &table), error));
    const clarion_opencl_cache_table *cache = table;
    if (clear)
        TRY(cache->clear(args->options.items, error));

    clarion_opencl_cache_usage usage = {.size = sizeof usage};
    TRY(cache->inspect(args->options.items, &usage, error));
    if (args->json)
        json_usage(&usage);
    else
        print_usage(&usage);
    return CLARION_OK;
}

static exit_status run(const arguments *args, clarion_message *error)
{
    const char *action = args->words.count ? args->words.items[0] : "show";
    bool clear = strcmp(action, "clear") == 0;
    if (!clear && strcmp(action, "show") != 0)
        return FAIL(error, EXIT_USAGE, "'%s' is no action; use show or clear", action);
    return exit_status_of(manage(args, clear, error));
}

const command cache_command = {
    .name = "cache",
    .synopsis = "[show | clear] [FLAG]...",
    .summary = "Show or clear the disk cache of compiled programs",
    .details = "clear deletes the cache's own files, and no others. CLARION_CACHE_DIR, or\n"
               "--option cache_dir=FOLDER, moves the cache; the value off disables it.\n",
    .flags = FLAG_JSON | FLAG_OPTION,
    .max_words = 1,
    .run = run,
};
