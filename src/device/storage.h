/* A buffer that tensors share, and the order of different handles' work on it. */
#ifndef DEVICE_STORAGE_H
#define DEVICE_STORAGE_H

#include "device/strided_host.h"

/* Memory borrowed from another library. `repay` returns it, once it holds the device's writes. */
typedef struct storage_loan {
    void (*repay)(void *lender); /* NULL if there is no loan. It may block, and call Clarion. */
    void *lender;
    bool is_host_memory;
} storage_loan;

/* The last two are the wrapped memory itself, without a call to the backend. */
typedef enum mapping_kind {
    MAPPED_BY_BACKEND,
    MAPPED_TO_READ_HOST,
    MAPPED_TO_WRITE_HOST
} mapping_kind;

typedef struct storage {
    atomic_size_t references;
    clarion_device *owner;
    clarion_buffer *buffer; /* NULL if there are no bytes. */
    int64_t bytes;
    bool is_read_only;
    storage_loan loan;
    char *host;            /* The host memory that it wraps, or NULL. */
    strided_host *strided; /* The part of that which is lent, or NULL if all is. */

    /* Storages with one origin, other than NULL, are parts of one allocation and may overlap. */
    _Atomic(const void *) origin;
    int64_t origin_offset; /* In bytes. */
    const void *part; /* The backend's object for that part, or NULL if it uses the origin's. */

    lock lock;          /* Guards the rest. */
    handle_id writer;   /* Who wrote or made it last. */
    handle_id *readers; /* Others who have read it since; each has followed the writer. */
    size_t reader_count;
    bool is_written; /* So `host` may be stale. It stays set: the host may hold the cl_mem. */
    void *mapping;   /* Not NULL while it is mapped. */
    mapping_kind mapping_kind;
    bool is_mapping_lent; /* To another library, so the host may not end it. */
} storage;

clarion_status storage_create(clarion_device *device, int64_t bytes, storage **out);
clarion_status storage_wrap(clarion_device *device, void *data, int64_t bytes,
                            clarion_release_fn release, void *user, storage **out);
/*
 * Wrap the elements of `l` alone, which lie in the `bytes` at `data`. The caller must give the
 * storage a loan, since a transfer may be reading them.
 */
clarion_status storage_wrap_strided(clarion_device *device, void *data, int64_t bytes,
                                    clarion_dtype dtype, const layout *l, storage **out);
storage *storage_retain(storage *s);
void storage_release(storage *s);

/* Refuse a value that is no clarion_access. */
clarion_status check_access(clarion_access access);

/* Call before queueing work on the buffer. Orders it after other handles', or refuses it. */
clarion_status storage_prepare(storage *s, clarion_device *device, clarion_access access);

/* The wrapped memory if no device has a newer copy of it, or else NULL. */
const char *storage_current_host_memory(storage *s);

/* Wait, and map a range. */
clarion_status storage_map(storage *s, clarion_device *device, int64_t offset, int64_t bytes,
                           clarion_access access, void **data);
clarion_status storage_unmap(storage *s, clarion_device *device);

/* Reserve the present mapping for another library. Ending it leaves clarion_last_error() alone. */
void storage_lend_mapping(storage *s);
void storage_end_lent_mapping(storage *s);

#endif
