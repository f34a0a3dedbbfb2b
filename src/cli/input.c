#include "cli/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/literal.h"
#include "cli/npy/npy.h"

/* Take "i64:" off the front of `*word`. */
static clarion_dtype take_dtype_prefix(const char **word)
{
    char name[16];
    clarion_dtype dtype;
    clarion_message ignored;
    size_t length = strcspn(*word, ":");
    snprintf(name, sizeof name, "%.*s", (int)min_i64((int64_t)length, sizeof name - 1), *word);
    if ((*word)[length] != ':' || dtype_parse(name, &dtype, &ignored) != CLARION_OK)
        return CLARION_DTYPE_NONE;
    *word += length + 1;
    return dtype;
}

bool input_is_number(const char *word)
{
    clarion_scalar number;
    clarion_message ignored;
    return scalar_parse(word, &number, &ignored) == CLARION_OK ||
           (strpbrk(word, "0123456789") && word[strspn(word, "0123456789+-.eEj")] == '\0');
}

static bool looks_like_list(const char *word)
{
    return word[strspn(word, " \t\r\n")] == '[' && access(word, F_OK) != 0;
}

static clarion_status parse_word(const char *word, const input_rules *rules, input_source *input,
                                 clarion_message *error)
{
    if (strcmp(word, "none") == 0)
        return CLARION_OK;

    input->dtype = take_dtype_prefix(&word);
    bool is_number = input_is_number(word);
    if (!is_number && !looks_like_list(word)) {
        if (word[0] == '-' && word[1] != '\0')
            return FAIL(error, CLARION_ERR_VALUE, "%s is not a number or a known flag", word);
        input->path = word;
        return CLARION_OK;
    }

    if (is_number && rules->takes_scalar && !input->dtype)
        return scalar_parse(word, &input->number, error);
    return literal_parse(word, input->dtype ? input->dtype : rules->literal_dtype,
                         rules->float_dtype ? rules->float_dtype : CLARION_F32, &input->array,
                         error);
}

clarion_status input_parse(const char *name, const char *word, const input_rules *rules,
                           input_source *input, clarion_message *error)
{
    *input = (input_source){.name = name};
    clarion_status status = parse_word(word, rules, input, error);
    if (status != CLARION_OK)
        message_prepend(error, "input %s: ", name);
    return status;
}

/* Names of standard input. Reopening a redirected file would rewind it to its first array. */
static bool names_standard_input(const char *path)
{
    static const char *const names[] = {"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(path, names[i]) == 0)
            return true;
    return false;
}

static FILE *open_file(const char *path)
{
    if (!names_standard_input(path))
        return fopen(path, "rb");
    int descriptor = dup(STDIN_FILENO);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (descriptor >= 0 && !stream)
        close(descriptor);
    return stream;
}

static clarion_status read_file(const char *path, host_array *array, clarion_message *error)
{
    FILE *stream = open_file(path);
    if (!stream)
        return FAIL(error, CLARION_ERR_IO, "%s", strerror(errno));
    /* Unbuffered: reading ahead would consume the start of a pipe's next array. */
    setvbuf(stream, NULL, _IONBF, 0);
    clarion_status status = npy_read(stream, array, error);
    fclose(stream);
    return status;
}

static clarion_status load_file(input_source *input, clarion_dtype float_dtype,
                                clarion_message *error)
{
    TRY(read_file(input->path, &input->array, error));
    if (input->dtype)
        return array_convert(&input->array, input->dtype, error);
    if (float_dtype && dtype_in(input->array.dtype, DTYPES_FLOAT))
        return array_convert(&input->array, float_dtype, error);
    return CLARION_OK;
}

clarion_status input_load(input_source *input, clarion_dtype float_dtype, clarion_message *error)
{
    if (!input->path)
        return CLARION_OK;
    clarion_status status = load_file(input, float_dtype, error);
    if (status != CLARION_OK)
        message_prepend(error,
                        "%.512s: ", strcmp(input->path, "-") ? input->path : "standard input");
    return status;
}

clarion_status input_upload(input_source *input, clarion_device *device, clarion_tensor **tensor,
                            clarion_message *error)
{
    host_array *array = &input->array;
    clarion_status status = CLARION_OK;
    if (scalar_is_valid(input->number))
        status = clarion_tensor_from_scalar(input->number, tensor);
    else if (array->data)
        status =
            clarion_tensor_from_host(device, array->dtype, array->shape.sizes, array->shape.rank,
                                     array->data, array_bytes(array), tensor);
    array_free(array);
    if (status != CLARION_OK)
        return FAIL(error, status, "input %s: %s", input->name, clarion_last_error());
    return CLARION_OK;
}
