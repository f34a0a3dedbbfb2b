#include "linalg/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static size_t parse_list(const char *text, int64_t values[MAX_RANK])
{
    size_t count = 0;
    for (char *end; *text; text = end + (*end == ','))
        values[count++] = strtoll(text, &end, 10);
    return count;
}

static layout layout_of(const trial_view *view)
{
    shape s;
    s.rank = parse_list(view->sizes, s.sizes);
    layout l = layout_row_major(&s);
    if (view->strides)
        parse_list(view->strides, l.strides);
    l.offset = view->offset;
    return l;
}

/* The buffer ends with the view's last element. A seed of 0 fills it with NaN. */
static clarion_tensor *make_buffer(clarion_device *device, clarion_dtype dtype, const layout *l,
                                   uint64_t seed)
{
    extent reach;
    ck_assert(layout_extent(l, &reach));
    host_tensor t = {.dtype = dtype, .shape = {1, {reach.first + reach.count}}};
    t.count = t.shape.sizes[0];
    t.data = malloc(host_bytes(&t));
    ck_assert_ptr_nonnull(t.data);

    rng random = {seed};
    double blank = dtype_in(dtype, DTYPES_INT) ? -1 : NAN;
    for (int64_t i = 0; i < t.count; i++) {
        double real = seed ? (double)random_between(&random, -3, 3) : blank;
        double imag = seed ? (double)random_between(&random, -3, 3) : blank;
        host_set(&t, i, clarion_scalar_complex(real, imag));
    }
    clarion_tensor *buffer = NULL;
    clarion_status status = host_upload(&t, device, &buffer);
    free(t.data);
    ASSERT_OK(status);
    return keep(buffer);
}

static clarion_tensor *make_view(clarion_tensor *buffer, const layout *l)
{
    clarion_tensor *view = NULL;
    ASSERT_OK(
        clarion_tensor_view(buffer, l->shape.sizes, l->strides, l->shape.rank, l->offset, &view));
    return keep(view);
}

static clarion_dtype dtype_of(const trial *t)
{
    return t->dtype ? t->dtype : CLARION_F32;
}

clarion_tensor *trial_input(clarion_device *device, const trial *t, size_t index)
{
    if (!t->inputs[index].sizes)
        return NULL;
    layout l = layout_of(&t->inputs[index]);
    clarion_dtype dtype = index == 1 && t->weight_dtype ? t->weight_dtype : dtype_of(t);
    return make_view(make_buffer(device, dtype, &l, 1 + index), &l);
}

host_tensor trial_run(clarion_device *device, const trial *t)
{
    clarion_tensor *inputs[COUNT_OF(t->inputs)];
    size_t count = 0;
    for (; count < COUNT_OF(inputs) && t->inputs[count].sizes; count++)
        inputs[count] = trial_input(device, t, count);
    layout l = layout_of(&t->output);
    clarion_tensor *buffer = make_buffer(device, dtype_of(t), &l, 0);
    clarion_tensor *output = make_view(buffer, &l);
    clarion_status status = run_op(device, t->call, inputs, count, &output, 1);
    ck_assert_msg(status == CLARION_OK, "%s: %s", t->why, clarion_last_error());
    return read_tensor(device, buffer);
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

void assert_same_elements(const char *why, const host_tensor *got, const host_tensor *wanted)
{
    ck_assert_msg(got->dtype == wanted->dtype && shape_equal(&got->shape, &wanted->shape),
                  "%s: the dtypes or the shapes differ", why);
    for (int64_t i = 0; i < got->count; i++) {
        clarion_scalar a = host_get(got, i);
        clarion_scalar b = host_get(wanted, i);
        if (!is_same(scalar_real(a), scalar_real(b)) || !is_same(a.imag, b.imag))
            ck_abort_msg("%s: element %" PRId64 " is %s, wanted %s", why, i, format_scalar(a).text,
                         format_scalar(b).text);
    }
}

void assert_trial(clarion_device *device, clarion_device *judge, const trial *t)
{
    if (!dtype_in(dtype_of(t), clarion_device_get_info(device)->dtypes))
        return;
    host_tensor got = trial_run(device, t);
    host_tensor wanted = trial_run(judge, t);
    assert_same_elements(t->why, &got, &wanted);
}
