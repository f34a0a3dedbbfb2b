#include "device/storage.h"

#include <inttypes.h>
#include <stdlib.h>

#include "device/log.h"

static storage *storage_new(clarion_device *device, int64_t bytes)
{
    storage *s = malloc(sizeof *s);
    if (!s)
        return NULL;
    *s = (storage){
        .references = 1,
        .owner = clarion_device_retain(device),
        .bytes = bytes,
        .writer = device->id,
    };
    lock_init(&s->lock);
    return s;
}

static clarion_status hand_over(storage *s, clarion_status status, storage **out)
{
    if (status == CLARION_OK)
        *out = s;
    else
        storage_release(s);
    return status;
}

static clarion_status check_size(const clarion_device *device, int64_t bytes)
{
    uint64_t limit = device->physical->info->max_buffer_bytes;
    if ((uint64_t)bytes > limit)
        return REFUSE(CLARION_ERR_MEMORY,
                      "%" PRId64 " bytes are past the limit of %" PRIu64 " for one buffer on %s",
                      bytes, limit, format_device(device).text);
    return CLARION_OK;
}

clarion_status storage_create(clarion_device *device, int64_t bytes, storage **out)
{
    TRY(check_size(device, bytes));
    storage *s = storage_new(device, bytes);
    if (!s)
        return REFUSE_MEMORY();

    clarion_status status = CLARION_OK;
    if (bytes > 0)
        status = device->backend->buffer_create(device->queue, (uint64_t)bytes, &s->buffer,
                                                last_error());
    return hand_over(s, status, out);
}

clarion_status storage_wrap(clarion_device *device, void *data, int64_t bytes,
                            clarion_release_fn release, void *user, storage **out)
{
    TRY(check_size(device, bytes));
    storage *s = storage_new(device, bytes);
    if (!s)
        return REFUSE_MEMORY();

    clarion_status status = CLARION_OK;
    if (bytes > 0)
        status = device->backend->buffer_wrap(device->queue, data, (uint64_t)bytes, release, user,
                                              &s->buffer, last_error());
    else if (release)
        release(user);
    s->host = data;
    return hand_over(s, status, out);
}

/* A driver that caches wrapped memory may write all of it back at any time, so it gets a copy. */
clarion_status storage_wrap_strided(clarion_device *device, void *data, int64_t bytes,
                                    clarion_dtype dtype, const layout *l, storage **out)
{
    bool is_copied = !(device->physical->info->features & CLARION_FEATURE_HOST_MEMORY);
    storage *s;
    TRY(is_copied ? storage_create(device, bytes, &s)
                  : storage_wrap(device, data, bytes, NULL, NULL, &s));
    s->host = data;
    s->strided = malloc(sizeof *s->strided);
    if (!s->strided)
        return hand_over(s, REFUSE_MEMORY(), out);
    *s->strided = strided_host_of(dtype, l);

    clarion_status status = CLARION_OK;
    if (is_copied)
        status = device->backend->buffer_write(device->queue, s->buffer, 0, data, (uint64_t)bytes,
                                               false, last_error());
    return hand_over(s, status, out);
}

storage *storage_retain(storage *s)
{
    atomic_fetch_add_explicit(&s->references, 1, memory_order_relaxed);
    return s;
}

static clarion_status refuse_lent(void)
{
    return REFUSE(CLARION_ERR_VALUE, "a tensor's buffer is exported to host memory until the "
                                     "consumer lets go of it; export a clone to go on using it");
}

/* The caller of these six holds the lock, or the last reference. */

static clarion_status order_write(storage *s, clarion_device *device)
{
    TRY(device_follow(device, s->writer));
    for (size_t i = 0; i < s->reader_count; i++)
        TRY(device_follow(device, s->readers[i]));
    s->writer = device->id;
    s->reader_count = 0;
    return CLARION_OK;
}

static clarion_status order_read(storage *s, clarion_device *device)
{
    if (s->writer == device->id)
        return CLARION_OK;
    for (size_t i = 0; i < s->reader_count; i++)
        if (s->readers[i] == device->id)
            return CLARION_OK;

    /* Forget closed handles, or a weight that many short-lived ones read would grow forever. */
    size_t kept = 0;
    for (size_t i = 0; i < s->reader_count; i++)
        if (device_has_sibling(device, s->readers[i]))
            s->readers[kept++] = s->readers[i];
    s->reader_count = kept;

    handle_id *readers = realloc(s->readers, (kept + 1) * sizeof *readers);
    if (!readers)
        return REFUSE_MEMORY();
    s->readers = readers;
    TRY(device_follow(device, s->writer));
    s->readers[s->reader_count++] = device->id;
    return CLARION_OK;
}

static clarion_status order_access(storage *s, clarion_device *device, clarion_access access)
{
    if (s->is_mapping_lent)
        return refuse_lent();
    if (s->mapping)
        return REFUSE(CLARION_ERR_VALUE, "a tensor's buffer is mapped; unmap it first");
    if (!(access & CLARION_ACCESS_WRITE))
        return order_read(s, device);
    if (s->is_read_only)
        return REFUSE(CLARION_ERR_VALUE, "a tensor's buffer is read-only, but would be written");
    s->is_written = true;
    return order_write(s, device);
}

static clarion_status end_mapping(storage *s, clarion_device *device)
{
    if (!s->mapping)
        return REFUSE(CLARION_ERR_VALUE, "the tensor is not mapped");
    TRY(order_write(s, device));
    if (s->mapping_kind == MAPPED_TO_WRITE_HOST)
        TRY(strided_host_upload(s->strided, device, s->buffer, s->host));
    if (s->mapping_kind == MAPPED_BY_BACKEND && device->backend->buffer_unmap)
        TRY(device->backend->buffer_unmap(device->queue, s->buffer, s->mapping, last_error()));
    s->mapping = NULL;
    return CLARION_OK;
}

/* End any mapping, and order the owner's queue after all other work on the buffer. */
static clarion_status return_to_owner(storage *s)
{
    return s->mapping ? end_mapping(s, s->owner) : order_write(s, s->owner);
}

/* A device with memory of its own may hold newer contents than the host does, until it maps them.
 */
static clarion_status update_host_memory(storage *s)
{
    if (s->strided)
        return strided_host_download(s->strided, s->owner, s->buffer, s->host);
    s->mapping_kind = MAPPED_BY_BACKEND;
    TRY(s->owner->backend->buffer_map(s->owner->queue, s->buffer, 0, (uint64_t)s->bytes,
                                      CLARION_ACCESS_READ, &s->mapping, last_error()));
    return end_mapping(s, s->owner);
}

/* For a release, which has no status and must not disturb clarion_last_error(). */
static void run_quietly(clarion_status (*step)(storage *), storage *s)
{
    clarion_message saved = *last_error();
    if (step(s) != CLARION_OK)
        LOG(CLARION_LOG_ERROR, "releasing a tensor: %s", last_error()->text);
    *last_error() = saved;
}

static void destroy_buffer(storage *s)
{
    const clarion_device *owner = s->owner;
    if (s->mapping && s->mapping_kind == MAPPED_TO_WRITE_HOST) {
        /* The host has the newest contents, and the device will not need them. */
        s->mapping = NULL;
        s->is_written = false;
    }
    if (s->mapping || s->writer != owner->id || s->reader_count > 0)
        run_quietly(return_to_owner, s);
    if (s->loan.is_host_memory && s->is_written)
        run_quietly(update_host_memory, s);
    if (s->loan.repay && owner->backend->queue_drain)
        owner->backend->queue_drain(owner->queue);
    owner->backend->buffer_destroy(owner->queue, s->buffer);
}

void storage_release(storage *s)
{
    if (!s || atomic_fetch_sub_explicit(&s->references, 1, memory_order_acq_rel) > 1)
        return;
    if (s->buffer)
        destroy_buffer(s);
    if (s->loan.repay)
        s->loan.repay(s->loan.lender);
    clarion_device_release(s->owner);
    lock_destroy(&s->lock);
    free(s->strided);
    free(s->readers);
    free(s);
}

clarion_status check_access(clarion_access access)
{
    if (access < CLARION_ACCESS_READ || access > CLARION_ACCESS_READ_WRITE)
        return REFUSE(CLARION_ERR_VALUE, "%d is no clarion_access", (int)access);
    return CLARION_OK;
}

clarion_status storage_prepare(storage *s, clarion_device *device, clarion_access access)
{
    lock_acquire(&s->lock);
    clarion_status status = order_access(s, device, access);
    lock_release(&s->lock);
    return status;
}

const char *storage_current_host_memory(storage *s)
{
    lock_acquire(&s->lock);
    const char *host = s->is_written ? NULL : s->host;
    lock_release(&s->lock);
    return host;
}

/* A driver may copy into wrapped memory to map it, even if that is current and read-only. */
static clarion_status begin_mapping(storage *s, clarion_device *device, int64_t offset,
                                    int64_t bytes, clarion_access access)
{
    bool was_written = s->is_written;
    TRY(order_access(s, device, access));
    if (s->strided && was_written)
        TRY(strided_host_download(s->strided, device, s->buffer, s->host));
    TRY(clarion_device_sync(device));

    if (s->strided || (s->host && !s->is_written)) {
        s->mapping_kind =
            access & CLARION_ACCESS_WRITE ? MAPPED_TO_WRITE_HOST : MAPPED_TO_READ_HOST;
        s->mapping = s->host + offset;
        return CLARION_OK;
    }
    s->mapping_kind = MAPPED_BY_BACKEND;
    return device->backend->buffer_map(device->queue, s->buffer, (uint64_t)offset, (uint64_t)bytes,
                                       access, &s->mapping, last_error());
}

clarion_status storage_map(storage *s, clarion_device *device, int64_t offset, int64_t bytes,
                           clarion_access access, void **data)
{
    lock_acquire(&s->lock);
    clarion_status status = begin_mapping(s, device, offset, bytes, access);
    if (status == CLARION_OK)
        *data = s->mapping;
    lock_release(&s->lock);
    return status;
}

clarion_status storage_unmap(storage *s, clarion_device *device)
{
    lock_acquire(&s->lock);
    clarion_status status = s->is_mapping_lent ? refuse_lent() : end_mapping(s, device);
    lock_release(&s->lock);
    return status;
}

void storage_lend_mapping(storage *s)
{
    lock_acquire(&s->lock);
    s->is_mapping_lent = true;
    lock_release(&s->lock);
}

void storage_end_lent_mapping(storage *s)
{
    lock_acquire(&s->lock);
    s->is_mapping_lent = false;
    run_quietly(return_to_owner, s);
    lock_release(&s->lock);
}
