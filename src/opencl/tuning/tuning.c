#include "opencl/tuning/tuning.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/options.h"
#include "opencl/jit/program.h"
#include "opencl/jit/state.h"
#include "opencl/runtime/context.h"

/* The file's name depends on the version, so another version's is never read or replaced. */
enum { TUNING_FORMAT_VERSION = 1, MAX_FILE_BYTES = 16 << 10, MAX_TUNING_BYTES = 512 };

/* It has the format of a disk cache entry, and holds the option's text. It is never evicted. */
typedef struct tuning_file {
    char *key; /* To free. */
    char name[32];
} tuning_file;

static clarion_status tuning_file_of(const device_facts *device, const char *schedule_name,
                                     tuning_file *file, clarion_message *error)
{
    char subject[64];
    snprintf(subject, sizeof subject, "tuning %d %s", TUNING_FORMAT_VERSION, schedule_name);
    file->key = program_cache_key(device, subject);
    if (!file->key)
        return FAIL_MEMORY(error);
    snprintf(file->name, sizeof file->name, "%016" PRIx64 ".tuning",
             fnv1a(FNV_START, text_bytes(file->key)));
    return CLARION_OK;
}

static bool is_printable(bytes_view bytes)
{
    const unsigned char *text = bytes.data;
    for (size_t i = 0; i < bytes.size; i++)
        if (text[i] < ' ' || text[i] > '~')
            return false;
    return true;
}

/* Returns 0 or an errno, which is EBADMSG unless the file is whole and for this key. */
static int read_text(const private_folder *folder, const tuning_file *file,
                     char text[MAX_TUNING_BYTES])
{
    void *contents;
    size_t size;
    bytes_view value;
    int failure = private_folder_read(folder, file->name, MAX_FILE_BYTES, &contents, &size);
    if (failure)
        return failure;
    bool is_whole = cache_entry_read((bytes_view){contents, size}, text_bytes(file->key), &value) &&
                    value.size < MAX_TUNING_BYTES && is_printable(value);
    if (is_whole) {
        memcpy(text, value.data, value.size);
        text[value.size] = '\0';
    }
    free(contents);
    return is_whole ? 0 : EBADMSG;
}

static const char *explain(int failure)
{
    if (failure == EBADMSG || failure == EFBIG)
        return "it is damaged, or not for this device and version";
    return failure == EPERM ? "it is no regular file that only this user can write"
                            : strerror(failure);
}

static clarion_status choose_saved(clarion_queue *queue, const char *schedule_name,
                                   clarion_message *error)
{
    const private_folder *folder = &queue->jit->cache.folder;
    if (!disk_cache_is_on(&queue->jit->cache))
        return queue_add_setting(queue, "tuning", "off", "there is no cache folder", error);
    tuning_file file;
    char text[MAX_TUNING_BYTES];
    TRY(tuning_file_of(queue->device, schedule_name, &file, error));
    int failure = read_text(folder, &file, text);
    free(file.key);
    if (failure == ENOENT)
        return queue_add_setting(queue, "tuning", "off", "clarion tune has saved nothing", error);

    clarion_message reason;
    if (!failure && knobs_parse(schedule_name, text, &queue->knobs, &reason) == CLARION_OK) {
        message_set(&reason, "clarion tune saved it in %.900s/%s", folder->path, file.name);
        return queue_add_setting(queue, "tuning", text, reason.text, error);
    }
    if (failure)
        message_set(&reason, "%s", explain(failure));
    message_prepend(&reason, "%.600s/%s is ignored: ", folder->path, file.name);
    host_log(queue->context->host, CLARION_LOG_WARNING, "%s; 'clarion tune reset' deletes it",
             reason.text);
    return queue_add_setting(queue, "tuning", "off", reason.text, error);
}

clarion_status tuning_choose(clarion_queue *queue, const char *const *options,
                             clarion_message *error)
{
    const char *schedule_name = queue->schedule == SCHEDULE_CPU ? "cpu" : "gpu";
    const char *text = option_get(options, "tuning");
    if (!text || strcmp(text, "auto") == 0)
        return choose_saved(queue, schedule_name, error);
    if (strcmp(text, "off") != 0 &&
        knobs_parse(schedule_name, text, &queue->knobs, error) != CLARION_OK) {
        message_prepend(error, "the option tuning (CLARION_TUNING) takes auto, off or "
                               "KNOB:VALUE,..., and ");
        return CLARION_ERR_VALUE;
    }
    return queue_add_setting(queue, "tuning", text, "it was asked for", error);
}

static clarion_status check_saving(const char *schedule_name, const char *text,
                                   clarion_message *error)
{
    knobs unused;
    if (!schedule_name || (strcmp(schedule_name, "cpu") != 0 && strcmp(schedule_name, "gpu") != 0))
        return FAIL(error, CLARION_ERR_VALUE, "the schedule must be cpu or gpu");
    if (!text || strlen(text) >= MAX_TUNING_BYTES)
        return FAIL(error, CLARION_ERR_VALUE, "the tuning must be a text of under %d bytes",
                    MAX_TUNING_BYTES);
    return strcmp(text, "off") == 0 ? CLARION_OK : knobs_parse(schedule_name, text, &unused, error);
}

static int store(const private_folder *folder, const tuning_file *file, const char *text)
{
    if (strcmp(text, "off") == 0) {
        int failure = private_folder_remove(folder, file->name);
        return failure == ENOENT ? 0 : failure;
    }
    uint8_t header[CACHE_HEADER_BYTES];
    bytes_view parts[] = {{header, sizeof header}, text_bytes(file->key), text_bytes(text)};
    cache_entry_write_header(header, parts[1], parts[2]);
    return private_folder_write(folder, file->name, parts, COUNT_OF(parts));
}

static const device_facts *find_device(const clarion_device_info *info)
{
    static const clarion_host silent = {.size = sizeof silent};
    clarion_message unused;
    size_t count = 0;
    if (info->id && devices_count(&silent, &count, &unused) == CLARION_OK)
        for (size_t i = 0; i < count; i++)
            if (strcmp(devices_get(i)->id_text, info->id) == 0)
                return devices_get(i);
    return NULL;
}

static clarion_status save(const clarion_device_info *info, const char *schedule_name,
                           const char *text, const char *const *options, clarion_message *error)
{
    const device_facts *device = info ? find_device(info) : NULL;
    if (!device)
        return FAIL(error, CLARION_ERR_VALUE, "only an OpenCL device can be tuned");
    tuning_file file;
    TRY(check_saving(schedule_name, text, error));
    TRY(tuning_file_of(device, schedule_name, &file, error));

    private_folder folder;
    private_folder_open(&folder, options, true);
    int failure = folder.descriptor >= 0 ? store(&folder, &file, text) : 0;
    private_folder_close(&folder);
    free(file.key);
    if (folder.disabled[0] || failure)
        return FAIL(error, CLARION_ERR_IO, "cannot save a tuning in the cache folder%s%.600s: %s",
                    folder.path[0] ? " " : "", folder.path,
                    failure ? strerror(failure) : folder.disabled);
    return CLARION_OK;
}

const clarion_opencl_tuning_table tuning_extension = {sizeof tuning_extension, knob_describe, save};
