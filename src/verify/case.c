#include "verify/case.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct allocation {
    struct allocation *next;
    max_align_t bytes[];
};

void case_begin(verify_case *c, const clarion_device *device, const verify_plan *plan,
                uint64_t seed, unsigned draw)
{
    const clarion_device_info *info = clarion_device_get_info(device);
    *c = (verify_case){
        .plan = *plan,
        .seed = seed,
        .draw = draw,
        .random = {seed},
        .device_dtypes = info->dtypes,
        .denormals = (info->features & CLARION_FEATURE_DENORMALS) != 0,
    };
    const uint64_t facts[] = {plan->op->id, plan->dtype, plan->variant, plan->layout, draw};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        random_mix(&c->random, facts[i]);
}

void case_end(verify_case *c)
{
    while (c->allocations) {
        struct allocation *next = c->allocations->next;
        free(c->allocations);
        c->allocations = next;
    }
}

void *case_allocate(verify_case *c, int64_t count, size_t size)
{
    bool fits = (uint64_t)count <= PTRDIFF_MAX / size;
    struct allocation *added = fits ? calloc(1, sizeof *added + (size_t)count * size) : NULL;
    if (!added) {
        c->overflowed = true;
        return NULL;
    }
    added->next = c->allocations;
    c->allocations = added;
    return added->bytes;
}

host_tensor case_tensor(verify_case *c, clarion_dtype dtype, const shape *s)
{
    host_tensor t = {.dtype = dtype, .shape = *s, .count = shape_count(s)};
    t.data = case_allocate(c, t.count, (size_t)dtype_size(dtype));
    if (!t.data)
        t.count = 0;
    return t;
}

host_tensor case_convert(verify_case *c, const host_tensor *t, clarion_dtype dtype)
{
    host_tensor converted = case_tensor(c, dtype, &t->shape);
    for (int64_t i = 0; i < min_i64(converted.count, t->count); i++)
        host_set(&converted, i, host_get(t, i));
    return converted;
}

static host_tensor *append_input(verify_case *c, host_tensor t)
{
    if (c->input_count < MAX_CASE_INPUTS)
        c->input_count++;
    else
        c->overflowed = true;
    c->inputs[c->input_count - 1] = t;
    return &c->inputs[c->input_count - 1];
}

host_tensor *case_add_input(verify_case *c, clarion_dtype dtype, const shape *s)
{
    return append_input(c, case_tensor(c, dtype, s));
}

void case_add_scalar(verify_case *c, clarion_scalar value)
{
    static const clarion_dtype holders[] = {
        [CLARION_SCALAR_BOOL] = CLARION_BOOL,
        [CLARION_SCALAR_INT] = CLARION_I64,
        [CLARION_SCALAR_FLOAT] = CLARION_F64,
        [CLARION_SCALAR_COMPLEX] = CLARION_C128,
    };
    host_tensor *t = case_add_input(c, holders[value.kind], &(shape){0});
    t->is_scalar = true;
    if (t->count)
        host_set(t, 0, value);
}

void case_add_absent(verify_case *c)
{
    append_input(c, (host_tensor){0});
}

static size_t find_attribute(const verify_case *c, const char *name)
{
    size_t at = 0;
    while (at < c->attribute_count && strcmp(c->attributes[at].name, name) != 0)
        at++;
    return at;
}

void case_set_text(verify_case *c, const char *name, const char *text)
{
    size_t at = find_attribute(c, name);
    if (at == MAX_CASE_ATTRIBUTES) {
        c->overflowed = true;
        return;
    }
    c->attribute_count += at == c->attribute_count;
    c->attributes[at].name = name;
    snprintf(c->attributes[at].value.text, sizeof c->attributes[at].value.text, "%s", text);
}

void case_set_scalar(verify_case *c, const char *name, clarion_scalar value)
{
    case_set_text(c, name, format_scalar(value).text);
}

void case_set_list(verify_case *c, const char *name, const int64_t *values, size_t count)
{
    clarion_message list = {""};
    for (size_t i = 0; i < count; i++)
        message_append(&list, "%s%" PRId64, i ? "," : "", values[i]);
    case_set_text(c, name, list.text);
}

const char *case_get_text(const verify_case *c, const char *name)
{
    size_t at = find_attribute(c, name);
    if (at < c->attribute_count)
        return c->attributes[at].value.text;
    const clarion_parameter_info *attribute;
    for (size_t i = 0; (attribute = clarion_op_attribute(c->plan.op->id, i)); i++)
        if (strcmp(attribute->name, name) == 0 && attribute->default_text)
            return attribute->default_text;
    return "";
}

clarion_scalar case_get_scalar(const verify_case *c, const char *name)
{
    clarion_scalar value;
    clarion_message unused;
    if (scalar_parse(case_get_text(c, name), &value, &unused) != CLARION_OK)
        return (clarion_scalar){CLARION_SCALAR_NONE};
    return value;
}

size_t case_output_count(const verify_case *c)
{
    if (c->output_count)
        return c->output_count;
    size_t count = 0;
    const clarion_parameter_info *output;
    for (size_t i = 0; (output = clarion_op_output(c->plan.op->id, i)); i++)
        count += output->flags & CLARION_PARAMETER_VARIADIC ? c->input_count : 1;
    return count;
}
