/* A KV cache [B, G, capacity, D] in host memory, and the copy of its first rows on a device. */
#ifndef ONNXRUNTIME_IO_HOST_CACHE_H
#define ONNXRUNTIME_IO_HOST_CACHE_H

#include "onnxruntime/base/ort.h"

/*
 * What a node does with a cache, with first_new <= valid <= end <= capacity. If first_new equals
 * valid, the node writes all of the rows [first_new, end). If not, its sequences have unequal
 * lengths, and each writes some of those rows.
 */
typedef struct cache_rows {
    int64_t first_new; /* The least of the sequences' lengths before the node. */
    int64_t valid;     /* The greatest. */
    int64_t end;       /* The greatest length after it. */
} cache_rows;

/* The first row from which the node writes every row, up to `end`. */
static inline int64_t cache_first_overwritten(cache_rows rows)
{
    return rows.first_new == rows.valid ? rows.valid : rows.end;
}

/* Give `present` the valid rows of `past`, and zeros in any other that the node may not write. */
void host_cache_carry_over(const host_array *present, const host_array *past, cache_rows rows);

/* Empty when zeroed. */
typedef struct staged_cache {
    host_array host;
    cache_rows rows;
    clarion_tensor *tensor;        /* [B, G, end, D], on the device. */
    char *uploading, *downloading; /* Packed rows in transit, or NULL. */
} staged_cache;

/* Make the tensor, and queue the upload of the rows that the node does not overwrite. */
clarion_status staged_cache_upload(staged_cache *c, clarion_device *device, const host_array *host,
                                   cache_rows rows);

/* Queue the download of the new rows. */
clarion_status staged_cache_download(staged_cache *c, clarion_device *device);

/* After a wait that found no failure: finish the download. */
void staged_cache_unpack(const staged_cache *c);

/* Only after a wait. */
void staged_cache_clear(staged_cache *c);

#endif
