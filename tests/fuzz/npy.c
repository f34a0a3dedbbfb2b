/* Any bytes read the same from a file and from a pipe, and what is read can be printed and saved.
 */
#include "cli/npy/npy.h"

#include "cli/print.h"
#include "fuzz/fuzz.h"

typedef struct unread {
    const uint8_t *data;
    size_t size;
} unread;

static ssize_t read_some(void *cookie, char *buffer, size_t size)
{
    unread *rest = cookie;
    size = size < rest->size ? size : rest->size;
    memcpy(buffer, rest->data, size);
    *rest = (unread){rest->data + size, rest->size - size};
    return (ssize_t)size;
}

static clarion_status read_and_close(FILE *stream, host_array *array)
{
    clarion_message error = {""};
    HOLDS(stream);
    clarion_status status = npy_read(stream, array, &error);
    fclose(stream);
    HOLDS(status == CLARION_OK || (error.text[0] && !array->data));
    /* No input is large, so this would mean that a header's claim was believed. */
    HOLDS(status != CLARION_ERR_MEMORY);
    return status;
}

static bool are_equal(const host_array *a, const host_array *b)
{
    return a->dtype == b->dtype && shape_equal(&a->shape, &b->shape) &&
           memcmp(a->data, b->data, array_bytes(a)) == 0;
}

static void save_and_print(const host_array *array)
{
    char *saved;
    size_t size;
    clarion_message error;
    FILE *stream = open_memstream(&saved, &size);
    HOLDS(stream && npy_write(stream, array, &error) == CLARION_OK && fflush(stream) == 0);
    host_array again = {0};
    HOLDS(read_and_close(fmemopen(saved, size, "rb"), &again) == CLARION_OK);
    HOLDS(are_equal(array, &again));
    array_free(&again);

    array_print(stream, array);
    fclose(stream);
    free(saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    host_array from_file = {0};
    host_array from_pipe = {0};
    unread rest = {data, size};
    FILE *pipe = fopencookie(&rest, "rb", (cookie_io_functions_t){.read = read_some});
    clarion_status status = read_and_close(pipe, &from_pipe);
    HOLDS(read_and_close(fmemopen((void *)data, size, "rb"), &from_file) == status);
    if (status == CLARION_OK) {
        HOLDS(are_equal(&from_file, &from_pipe));
        save_and_print(&from_file);
    }
    array_free(&from_file);
    array_free(&from_pipe);
    return 0;
}
