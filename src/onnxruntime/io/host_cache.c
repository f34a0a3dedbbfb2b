/*
 * A range of rows is one run of bytes for each head. Long runs get a transfer each. Short ones are
 * packed into a single transfer, in the order [rows, B, G, D], since a transfer costs about as much
 * as a memcpy() of LONG_RUN bytes. A short cache has that order on the device too, so that its
 * transfers need no kernel.
 */
#include "onnxruntime/io/host_cache.h"

#include <stdlib.h>

enum { LONG_RUN = 64 << 10 };

typedef enum direction { UP, DOWN } direction;

static int64_t head_count(const host_array *cache)
{
    return cache->shape.sizes[0] * cache->shape.sizes[1];
}

/* Of this many rows of one head. */
static size_t run_bytes(const host_array *cache, int64_t rows)
{
    return (size_t)(rows * cache->shape.sizes[3] * dtype_size(cache->dtype));
}

static char *row_at(const host_array *cache, int64_t head, int64_t row)
{
    return (char *)cache->data + run_bytes(cache, head * cache->shape.sizes[2] + row);
}

void host_cache_carry_over(const host_array *present, const host_array *past, cache_rows rows)
{
    int64_t unwritten = cache_first_overwritten(rows) - rows.valid;
    int64_t spare = present->shape.sizes[2] - rows.end;
    for (int64_t head = 0; head < head_count(present); head++) {
        if (rows.valid > 0)
            memcpy(row_at(present, head, 0), row_at(past, head, 0), run_bytes(past, rows.valid));
        memset(row_at(present, head, rows.valid), 0, run_bytes(present, unwritten));
        memset(row_at(present, head, rows.end), 0, run_bytes(present, spare));
    }
}

/* Between the host's rows [first, end) and `packed`. */
static void copy_packed(const host_array *host, int64_t first, int64_t end, char *packed,
                        direction way)
{
    size_t bytes = run_bytes(host, 1);
    for (int64_t row = first; row < end; row++) {
        for (int64_t head = 0; head < head_count(host); head++, packed += bytes) {
            char *own = row_at(host, head, row);
            memcpy(way == UP ? packed : own, way == UP ? own : packed, bytes);
        }
    }
}

/* Queue a transfer between `data` and the part of the tensor that has the layout `l`. */
static clarion_status transfer(const staged_cache *c, clarion_device *device, const layout *l,
                               char *data, direction way)
{
    size_t bytes = (size_t)(shape_count(&l->shape) * dtype_size(c->host.dtype));
    clarion_tensor *part;
    TRY(checked(clarion_tensor_view(c->tensor, l->shape.sizes, l->strides, l->shape.rank, l->offset,
                                    &part)));
    clarion_status status = way == UP ? clarion_tensor_write_async(device, part, data, bytes)
                                      : clarion_tensor_read_async(device, part, data, bytes);
    clarion_tensor_release(part);
    return checked(status);
}

static clarion_status move_rows(staged_cache *c, clarion_device *device, int64_t first, int64_t end,
                                direction way)
{
    const int64_t *strides = clarion_tensor_strides(c->tensor);
    int64_t count = end - first, heads = head_count(&c->host), width = c->host.shape.sizes[3];
    if (count == 0)
        return CLARION_OK;
    if (run_bytes(&c->host, count) >= LONG_RUN) {
        for (int64_t head = 0; head < heads; head++) {
            layout run = {{1, {count * width}}, {1}, head * strides[1] + first * strides[2]};
            TRY(transfer(c, device, &run, row_at(&c->host, head, first), way));
        }
        return CLARION_OK;
    }

    char **packed = way == UP ? &c->uploading : &c->downloading;
    *packed = malloc(run_bytes(&c->host, count * heads));
    if (!*packed)
        return OUT_OF_MEMORY();
    if (way == UP)
        copy_packed(&c->host, first, end, *packed, UP);
    layout rows = {{3, {count, heads, width}}, {strides[2], strides[1], 1}, first * strides[2]};
    return transfer(c, device, &rows, *packed, way);
}

static clarion_status create_tensor(staged_cache *c, clarion_device *device)
{
    shape s = c->host.shape;
    s.sizes[2] = c->rows.end;
    int64_t width = s.sizes[3];
    const int64_t rows_first[] = {s.sizes[1] * width, width, head_count(&c->host) * width, 1};
    bool is_short = run_bytes(&c->host, c->rows.end) < LONG_RUN;

    clarion_tensor *dense;
    TRY(checked(clarion_tensor_create(device, c->host.dtype, s.sizes, s.rank, &dense)));
    clarion_status status =
        clarion_tensor_view(dense, s.sizes, is_short ? rows_first : NULL, s.rank, 0, &c->tensor);
    clarion_tensor_release(dense);
    return checked(status);
}

clarion_status staged_cache_upload(staged_cache *c, clarion_device *device, const host_array *host,
                                   cache_rows rows)
{
    *c = (staged_cache){.host = *host, .rows = rows};
    TRY(create_tensor(c, device));
    return move_rows(c, device, 0, cache_first_overwritten(rows), UP);
}

clarion_status staged_cache_download(staged_cache *c, clarion_device *device)
{
    return move_rows(c, device, c->rows.first_new, c->rows.end, DOWN);
}

void staged_cache_unpack(const staged_cache *c)
{
    if (c->downloading)
        copy_packed(&c->host, c->rows.first_new, c->rows.end, c->downloading, DOWN);
}

void staged_cache_clear(staged_cache *c)
{
    clarion_tensor_release(c->tensor);
    free(c->uploading);
    free(c->downloading);
    *c = (staged_cache){0};
}
