#include "cli/workload.h"

#include <string.h>

#include "cli/array.h"
#include "cli/command.h"
#include "verify/random.h"

/* The shapes and dtypes that an input may need, the commonest first. */
typedef enum form { FULL, LAST_AXIS, SECOND_AXIS, ROWS, MASK, INDEX, FORM_COUNT } form;

/* Bounds the search, which would otherwise grow as FORM_COUNT to the power of the inputs. */
enum { MAX_ATTEMPTS = 100000 };

static void describe(form f, clarion_dtype dtype, const shape *s, host_array *array)
{
    *array = (host_array){dtype, *s, NULL};
    if (f == MASK)
        array->dtype = CLARION_BOOL;
    if (f == INDEX)
        array->dtype = CLARION_I64;
    if (f == ROWS) {
        array->shape.rank--;
    } else if (f != FULL && f != MASK) {
        size_t axis = f == SECOND_AXIS && s->rank > 1 ? 1 : s->rank - 1;
        array->shape = (shape){1, {s->sizes[f == INDEX ? 0 : axis]}};
    }
}

static void release_all(clarion_tensor **tensors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        clarion_tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

static clarion_status try_forms(workload *w, const form *forms, clarion_dtype dtype, const shape *s)
{
    clarion_status status = CLARION_OK;
    for (size_t i = 0; i < w->input_count && status == CLARION_OK; i++) {
        host_array input;
        describe(forms[i], dtype, s, &input);
        status = clarion_tensor_placeholder(input.dtype, input.shape.sizes, input.shape.rank,
                                            &w->inputs[i]);
    }
    if (status == CLARION_OK)
        status =
            clarion_call_infer(w->call, w->inputs, w->input_count, w->outputs, w->output_count);
    release_all(w->inputs, w->input_count);
    release_all(w->outputs, w->output_count);
    return status;
}

/* Count up, in base `base`, with the last input as the lowest digit. False after the end. */
static bool next_forms(form *forms, size_t count, form base)
{
    while (count-- > 0) {
        if (++forms[count] < base)
            return true;
        forms[count] = FULL;
    }
    return false;
}

static bool uses_form(const form *forms, size_t count, form wanted)
{
    for (size_t i = 0; i < count; i++)
        if (forms[i] == wanted)
            return true;
    return false;
}

static clarion_status find_forms(workload *w, clarion_dtype dtype, const shape *s, form *forms,
                                 clarion_message *error)
{
    size_t count = w->input_count;
    clarion_status status = checked(try_forms(w, forms, dtype, s), error);
    if (status == CLARION_OK || status == CLARION_ERR_VALUE || status == CLARION_ERR_AXIS)
        return status;

    for (form base = LAST_AXIS + 1; base <= FORM_COUNT; base++) {
        memset(forms, 0, count * sizeof *forms);
        for (int i = 0; i < MAX_ATTEMPTS && next_forms(forms, count, base); i++)
            if (uses_form(forms, count, FULL) && try_forms(w, forms, dtype, s) == CLARION_OK)
                return CLARION_OK;
    }
    message_prepend(error, "found no inputs that suit it; the first try gave: ");
    return status;
}

/* Values that no op refuses: floats in (0, 1), integers from 1, and valid indices. */
static void fill(host_array *array, form f, uint64_t seed)
{
    rng source = {seed};
    int64_t count = shape_count(&array->shape);
    for (int64_t i = 0; i < count; i++) {
        if (f == INDEX)
            array_set(array, i, clarion_scalar_int(random_between(&source, 0, count - 1)));
        else if (array->dtype == CLARION_BOOL)
            array_set(array, i, clarion_scalar_bool(random_one_in(&source, 2)));
        else if (dtype_in(array->dtype, DTYPES_INT))
            array_set(array, i, clarion_scalar_int(random_between(&source, 1, 7)));
        else
            array_set(array, i, clarion_scalar_float(random_real(&source, 0.01, 0.99)));
    }
}

static clarion_status make_input(clarion_device *device, const host_array *like, form f,
                                 uint64_t seed, clarion_tensor **tensor, clarion_message *error)
{
    /* The tensor first: a device refuses a size that the host would promise and then not have. */
    host_array array;
    TRY(checked(
        clarion_tensor_create(device, like->dtype, like->shape.sizes, like->shape.rank, tensor),
        error));
    TRY(array_create(like->dtype, &like->shape, &array, error));
    fill(&array, f, seed);
    clarion_status status = clarion_tensor_write(device, *tensor, array.data, array_bytes(&array));
    array_free(&array);
    return checked(status, error);
}

/* Up to the last input that is required. A variadic one counts twice. */
static size_t count_inputs(clarion_op op)
{
    size_t count = 0;
    const clarion_parameter_info *input;
    for (size_t i = 0; (input = clarion_op_input(op, i)); i++)
        if (!(input->flags & CLARION_PARAMETER_OPTIONAL))
            count = i + 1 + ((input->flags & CLARION_PARAMETER_VARIADIC) != 0);
    return (size_t)min_i64((int64_t)count, MAX_WORKLOAD_TENSORS);
}

clarion_status workload_make_inputs(clarion_device *device, clarion_op op, clarion_dtype dtype,
                                    const shape *s, workload *w, clarion_message *error)
{
    form forms[MAX_WORKLOAD_TENSORS] = {FULL};
    w->input_count = count_inputs(op);
    w->output_count =
        (size_t)min_i64((int64_t)parameter_count(clarion_op_output, op), MAX_WORKLOAD_TENSORS);
    TRY(find_forms(w, dtype, s, forms, error));

    for (size_t i = 0; i < w->input_count; i++) {
        host_array like;
        describe(forms[i], dtype, s, &like);
        TRY(make_input(device, &like, forms[i], i, &w->inputs[i], error));
    }
    return CLARION_OK;
}

clarion_status workload_run(clarion_device *device, workload *w, clarion_message *error)
{
    return checked(
        clarion_call_run(device, w->call, w->inputs, w->input_count, w->outputs, w->output_count),
        error);
}

static int64_t total_bytes(clarion_tensor *const *tensors, size_t count)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (tensors[i])
            bytes +=
                clarion_tensor_numel(tensors[i]) * (int64_t)clarion_tensor_itemsize(tensors[i]);
    return bytes;
}

int64_t workload_bytes(const workload *w)
{
    return total_bytes(w->inputs, w->input_count) + total_bytes(w->outputs, w->output_count);
}

bool workload_is_view(const workload *w)
{
    return w->inputs[0] && w->outputs[0] &&
           clarion_tensor_shares_buffer(w->inputs[0], w->outputs[0]);
}

void workload_free(workload *w)
{
    release_all(w->inputs, w->input_count);
    release_all(w->outputs, w->output_count);
    clarion_call_release(w->call);
}
