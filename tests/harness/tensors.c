/* Tensors from literals, and comparing tensors with literals. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/harness.h"

/* A case serves as the pool for host memory that lasts until the test ends. */
static verify_case pool;

static struct kept {
    struct kept *next;
    clarion_tensor *tensor;
} * kept;

static void *allocate(int64_t count, size_t size)
{
    void *memory = case_allocate(&pool, count, size);
    if (!memory)
        ck_abort_msg("out of memory");
    return memory;
}

static host_tensor zeros(clarion_dtype dtype, const shape *s)
{
    int64_t count = shape_count(s);
    void *data = allocate(count, (size_t)dtype_size(dtype));
    return (host_tensor){.dtype = dtype, .shape = *s, .count = count, .data = data};
}

clarion_tensor *keep(clarion_tensor *tensor)
{
    struct kept *added = allocate(1, sizeof *added);
    *added = (struct kept){kept, tensor};
    kept = added;
    return tensor;
}

void harness_release_tensors(void)
{
    for (; kept; kept = kept->next)
        clarion_tensor_release(kept->tensor);
    case_end(&pool);
}

/* Read "2,3", and return what follows it. */
static const char *parse_list(const char *text, shape *list)
{
    for (list->rank = 0; list->rank < MAX_RANK; list->rank++) {
        char *end;
        list->sizes[list->rank] = strtoll(text, &end, 10);
        if (end == text)
            break;
        text = end + (*end == ',');
    }
    return text;
}

static clarion_dtype dtype_of_literal(const char *literal)
{
    char name[8];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(literal, " ["), literal);
    clarion_dtype dtype;
    clarion_message unused;
    return dtype_parse(name, &dtype, &unused) == CLARION_OK ? dtype : CLARION_DTYPE_NONE;
}

bool harness_literal_fits(test_target target, const char *literal)
{
    clarion_dtype dtype = dtype_of_literal(literal);
    return dtype == CLARION_DTYPE_NONE || test_device_has(target, dtype);
}

static void parse_element(const char *word, clarion_dtype dtype, char *element)
{
    if (*word != '#') {
        clarion_scalar value;
        ASSERT_OK(clarion_scalar_parse(word, &value));
        scalar_store(value, dtype, element);
        return;
    }
    static const clarion_dtype integer_of_size[] = {
        [1] = CLARION_I8, [2] = CLARION_I16, [4] = CLARION_I32, [8] = CLARION_I64};
    scalar_store(clarion_scalar_int((int64_t)strtoull(word + 1, NULL, 16)),
                 integer_of_size[min_i64(dtype_size(dtype), 8)], element);
}

/* Store as many values as `t` has room for, and return how many there are. */
static int64_t parse_values(const char *text, const host_tensor *t)
{
    int64_t count = 0;
    char word[80];
    for (int used; sscanf(text, "%79s%n", word, &used) == 1; text += used) {
        const char *star = strchr(word, '*');
        char element[MAX_ITEM_SIZE] = {0};
        parse_element(star ? star + 1 : word, t->dtype, element);
        for (int64_t left = star ? strtoll(word, NULL, 10) : 1; left > 0; left--, count++)
            if (count < t->count)
                memcpy(host_element(t, count), element, (size_t)dtype_size(t->dtype));
    }
    return count;
}

host_tensor host_tensor_of(const char *literal)
{
    clarion_dtype dtype = dtype_of_literal(literal);
    if (dtype == CLARION_DTYPE_NONE)
        ck_abort_msg("'%s' starts with no dtype", literal);
    const char *values = literal + strcspn(literal, " [");
    shape s = {.rank = 1};
    if (*values == '[')
        values = parse_list(values + 1, &s) + 1;
    else
        s.sizes[0] = parse_values(values, &(host_tensor){.dtype = dtype});

    host_tensor t = zeros(dtype, &s);
    int64_t count = parse_values(values, &t);
    if (count != t.count && count != 1)
        ck_abort_msg("'%s' has %" PRId64 " values, which do not fill its shape", literal, count);
    for (int64_t i = count; i < t.count; i++)
        memcpy(host_element(&t, i), t.data, (size_t)dtype_size(dtype));
    return t;
}

clarion_tensor *tensor_of(clarion_device *device, const char *literal)
{
    clarion_tensor *tensor = NULL;
    if (dtype_of_literal(literal) != CLARION_DTYPE_NONE) {
        host_tensor t = host_tensor_of(literal);
        ASSERT_OK(host_upload(&t, device, &tensor));
    } else if (strcmp(literal, "none") != 0) {
        clarion_scalar value;
        ASSERT_OK(clarion_scalar_parse(literal, &value));
        ASSERT_OK(clarion_tensor_from_scalar(value, &tensor));
    }
    return keep(tensor);
}

clarion_tensor *view_of(clarion_tensor *base, const char *sizes, const char *strides,
                        int64_t offset)
{
    shape s;
    shape steps;
    parse_list(sizes, &s);
    parse_list(strides, &steps);
    ck_assert_uint_eq(s.rank, steps.rank);
    clarion_tensor *view = NULL;
    ASSERT_OK(clarion_tensor_view(base, s.sizes, steps.sizes, s.rank, offset, &view));
    return keep(view);
}

host_tensor read_tensor(clarion_device *device, clarion_tensor *tensor)
{
    if (!tensor)
        ck_abort_msg("there is no tensor to read");
    shape s = shape_of_tensor(tensor);
    host_tensor t = zeros(clarion_tensor_dtype(tensor), &s);
    ASSERT_OK(clarion_tensor_read(device, tensor, t.data, host_bytes(&t)));
    return t;
}

void assert_tensor_at(const char *where, clarion_device *device, clarion_tensor *tensor,
                      const char *literal, double ulps)
{
    host_tensor got = read_tensor(device, tensor);
    host_tensor wanted = host_tensor_of(literal);
    if (got.dtype != wanted.dtype || !shape_equal(&got.shape, &wanted.shape))
        ck_abort_msg("%s: got %s%s, wanted %s", where, dtype_name(got.dtype),
                     format_shape(&got.shape).text, literal);

    bool denormals = clarion_device_get_info(device)->features & CLARION_FEATURE_DENORMALS;
    verify_bound bound = {.ulps = ulps * spacing_at(got.dtype, 1) / epsilon_of(got.dtype)};
    for (int64_t i = 0; i < got.count; i++) {
        clarion_scalar value = host_get(&got, i);
        if (!(judge_element(value, host_get(&wanted, i), got.dtype, &bound, denormals) <= 1))
            ck_abort_msg("%s: element %" PRId64 " is %s, wanted %s", where, i,
                         format_scalar(value).text, format_scalar(host_get(&wanted, i)).text);
    }
}
