#include <errno.h>
#include <string.h>

#include "cli/npy/header.h"
#include "cli/npy/npy.h"

static bool write_header(FILE *stream, clarion_dtype dtype, const shape *s)
{
    /* Spaces and a newline pad the header, so that the data is aligned for mapping. */
    enum { PREAMBLE_SIZE = NPY_MAGIC_SIZE + 4, DATA_ALIGNMENT = 64 };
    short_text header = npy_header_format(dtype, s);
    int64_t unpadded = PREAMBLE_SIZE + (int64_t)strlen(header.text) + 1;
    int size = (int)round_up(unpadded, DATA_ALIGNMENT) - PREAMBLE_SIZE;
    return fprintf(stream, "%s%c%c%c%c%-*s\n", NPY_MAGIC, 1, 0, size & 0xff, size >> 8, size - 1,
                   header.text) > 0;
}

/* By bits, so that a NaN keeps its payload. */
static bool write_bf16_as_f32(FILE *stream, const host_array *array)
{
    uint32_t chunk[1024];
    int64_t count = shape_count(&array->shape);
    for (int64_t done = 0; done < count;) {
        size_t size = (size_t)min_i64(count - done, COUNT_OF(chunk));
        for (size_t i = 0; i < size; i++, done++) {
            uint16_t bits;
            memcpy(&bits, array->data + done * (int64_t)sizeof bits, sizeof bits);
            chunk[i] = (uint32_t)bits << 16;
        }
        if (fwrite(chunk, sizeof *chunk, size, stream) != size)
            return false;
    }
    return true;
}

clarion_status npy_write(FILE *stream, const host_array *array, clarion_message *error)
{
    bool widen = array->dtype == CLARION_BF16;
    size_t bytes = array_bytes(array);
    if (write_header(stream, widen ? CLARION_F32 : array->dtype, &array->shape) &&
        (widen ? write_bf16_as_f32(stream, array) : fwrite(array->data, 1, bytes, stream) == bytes))
        return CLARION_OK;
    return FAIL(error, CLARION_ERR_IO, "%s", strerror(errno));
}
