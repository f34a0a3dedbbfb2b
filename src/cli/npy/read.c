#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/npy/header.h"
#include "cli/npy/npy.h"

enum { MAX_HEADER_SIZE = 65535, FIRST_CHUNK_SIZE = 1 << 16 };

static clarion_status fail_unreadable(clarion_message *error)
{
    return FAIL(error, CLARION_ERR_IO, "cannot read it: %s", strerror(errno));
}

static clarion_status read_header_part(FILE *stream, void *part, size_t size,
                                       clarion_message *error)
{
    if (fread(part, 1, size, stream) == size)
        return CLARION_OK;
    return ferror(stream) ? fail_unreadable(error)
                          : FAIL(error, CLARION_ERR_VALUE, "it is truncated within its header");
}

static clarion_status read_magic(FILE *stream, clarion_message *error)
{
    char magic[NPY_MAGIC_SIZE] = "";
    size_t size = fread(magic, 1, sizeof magic, stream);
    if (ferror(stream))
        return fail_unreadable(error);
    if (size == 0)
        return FAIL(error, CLARION_ERR_VALUE, "it is empty");
    if (memcmp(magic, "PK\3\4", 4) == 0 || memcmp(magic, "PK\5\6", 4) == 0)
        return FAIL(error, CLARION_ERR_VALUE,
                    "it is a zip archive, such as an .npz file; unzip it, or save one array with "
                    "numpy.save");
    if (memcmp(magic, NPY_MAGIC, size) != 0)
        return FAIL(error, CLARION_ERR_VALUE, "it is not a .npy file; numpy.save writes those");
    return CLARION_OK;
}

static clarion_status read_header(FILE *stream, npy_header *header, clarion_message *error)
{
    unsigned char version[2];
    TRY(read_magic(stream, error));
    TRY(read_header_part(stream, version, sizeof version, error));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return FAIL(error, CLARION_ERR_VALUE,
                    "its .npy version is %d.%d; only 1.0, 2.0 and 3.0 are known", version[0],
                    version[1]);

    unsigned char field[4] = {0};
    TRY(read_header_part(stream, field, version[0] == 1 ? 2 : 4, error));
    size_t claimed = field[0] | field[1] << 8 | field[2] << 16 | (size_t)field[3] << 24;

    char text[MAX_HEADER_SIZE + 1];
    size_t size = claimed < MAX_HEADER_SIZE ? claimed : MAX_HEADER_SIZE;
    TRY(read_header_part(stream, text, size, error));
    text[size] = '\0';

    /* Parse first: an oversized header means a structured array, and that error is clearer. */
    TRY(npy_header_parse(text, header, error));
    if (claimed > size)
        return FAIL(error, CLARION_ERR_VALUE, "its header claims %zu bytes; the limit is %d",
                    claimed, MAX_HEADER_SIZE);
    return CLARION_OK;
}

/* -1 if the stream cannot tell, as a pipe cannot. */
static int64_t bytes_left(FILE *stream)
{
    off_t here = ftello(stream);
    if (here < 0 || fseeko(stream, 0, SEEK_END) != 0)
        return -1;
    off_t end = ftello(stream);
    return fseeko(stream, here, SEEK_SET) == 0 && end >= here ? end - here : -1;
}

static clarion_status fail_truncated(const npy_header *header, int64_t present,
                                     clarion_message *error)
{
    return FAIL(error, CLARION_ERR_VALUE,
                "it is truncated: the shape %s needs %" PRId64
                " bytes of data, but it has %" PRId64,
                format_shape(&header->shape).text,
                shape_count(&header->shape) * header->type.item_size, present);
}

/* `*data` is the caller's to free, after a failure too. */
static clarion_status read_data(FILE *stream, const npy_header *header, unsigned char **data,
                                clarion_message *error)
{
    int64_t needed = shape_count(&header->shape) * header->type.item_size;
    int64_t left = bytes_left(stream);
    if (left >= 0 && left < needed)
        return fail_truncated(header, left, error);

    int64_t present = 0;
    do {
        int64_t room = left >= 0 ? needed : min_i64(needed, 2 * present + FIRST_CHUNK_SIZE);
        unsigned char *grown = room < PTRDIFF_MAX ? realloc(*data, (size_t)room + 1) : NULL;
        if (!grown)
            return FAIL(error, CLARION_ERR_MEMORY, "out of host memory for its %" PRId64 " bytes",
                        needed);
        *data = grown;
        present += (int64_t)fread(grown + present, 1, (size_t)(room - present), stream);
        if (present < room)
            return ferror(stream) ? fail_unreadable(error) : fail_truncated(header, present, error);
    } while (present < needed);
    return CLARION_OK;
}

static void swap_bytes(unsigned char *data, int64_t bytes, int64_t width)
{
    for (unsigned char *number = data; number < data + bytes; number += width) {
        for (int64_t low = 0, high = width - 1; low < high; low++, high--) {
            unsigned char byte = number[low];
            number[low] = number[high];
            number[high] = byte;
        }
    }
}

/* Put the elements in this machine's byte order, and bools at 0 or 1. */
static void normalise(const npy_header *header, unsigned char *data)
{
    int64_t bytes = shape_count(&header->shape) * header->type.item_size;
    int64_t parts = dtype_in(header->type.dtype, DTYPES_COMPLEX) ? 2 : 1;
    if (header->type.swapped)
        swap_bytes(data, bytes, header->type.item_size / parts);
    if (header->type.dtype == CLARION_BOOL)
        for (int64_t i = 0; i < bytes; i++)
            data[i] = data[i] != 0;
}

static bool needs_widening(const npy_header *header)
{
    return header->type.is_unsigned && header->type.item_size > 1;
}

static uint64_t load_unsigned(const unsigned char *element, int64_t size)
{
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } value = {.u64 = 0};
    memcpy(&value, element, (size_t)size);
    if (size == 2)
        return value.u16;
    return size == 4 ? value.u32 : value.u64;
}

/* Where a column-major file keeps the element with this row-major position. */
static int64_t column_major_position(const shape *s, int64_t position)
{
    int64_t reversed = 0;
    for (size_t axis = s->rank; axis-- > 0; position /= s->sizes[axis])
        reversed = reversed * s->sizes[axis] + position % s->sizes[axis];
    return reversed;
}

/* Fill `array` from the file's data, which is in Fortran order or has a type that Clarion lacks. */
static clarion_status rearrange(const npy_header *header, const unsigned char *data,
                                host_array *array, clarion_message *error)
{
    int64_t count = shape_count(&header->shape);
    int64_t size = header->type.item_size;
    for (int64_t i = 0; i < count; i++) {
        int64_t position = header->fortran_order ? column_major_position(&header->shape, i) : i;
        if (!needs_widening(header)) {
            memcpy(array->data + i * size, data + position * size, (size_t)size);
            continue;
        }
        uint64_t value = load_unsigned(data + position * size, size);
        if (value > INT64_MAX)
            return FAIL(error, CLARION_ERR_VALUE,
                        "uint64 is read as i64, which cannot hold its value %" PRIu64, value);
        array_set(array, i, clarion_scalar_int((int64_t)value));
    }
    return CLARION_OK;
}

clarion_status npy_read(FILE *stream, host_array *array, clarion_message *error)
{
    npy_header header;
    TRY(read_header(stream, &header, error));

    unsigned char *data = NULL;
    host_array result = {0};
    clarion_status status = read_data(stream, &header, &data, error);
    if (status != CLARION_OK)
        goto done;

    normalise(&header, data);
    if (!header.fortran_order && !needs_widening(&header)) {
        *array = (host_array){header.type.dtype, header.shape, data};
        return CLARION_OK;
    }

    status = array_create(header.type.dtype, &header.shape, &result, error);
    if (status == CLARION_OK)
        status = rearrange(&header, data, &result, error);
    if (status == CLARION_OK)
        *array = result;
    else
        array_free(&result);

done:
    free(data);
    return status;
}
