/* A buffer that tensors share, and the order of different handles' work on it. */
#ifndef DISPATCH_STORAGE_H
#define DISPATCH_STORAGE_H

#include "dispatch/device.h"

typedef struct storage {
    atomic_size_t references;
    clarion_device *owner;
    clarion_buffer *buffer; /* NULL if there are no bytes. */
    int64_t bytes;

    pthread_mutex_t lock; /* Guards the rest. */
    handle_id writer;     /* Who wrote or made it last. */
    handle_id *readers;   /* Others who have read it since; each has followed the writer. */
    size_t reader_count;
    void *mapping; /* Not NULL while it is mapped. */
} storage;

clarion_status storage_create(clarion_device *device, int64_t bytes, storage **out);
clarion_status storage_wrap(clarion_device *device, void *data, int64_t bytes,
                            clarion_release_fn release, void *user, storage **out);
storage *storage_retain(storage *s);
void storage_release(storage *s);

/* Call before queueing work on the buffer. Orders it after other handles', and refuses if mapped.
 */
clarion_status storage_prepare(storage *s, clarion_device *device, clarion_access access);

/* Wait, and map a range. */
clarion_status storage_map(storage *s, clarion_device *device, int64_t offset, int64_t bytes,
                           clarion_access access, void **data);
clarion_status storage_unmap(storage *s, clarion_device *device);

#endif
