#include "dispatch/attribute.h"

#include <inttypes.h>
#include <string.h>

#include "core/options.h"
#include "core/scalar.h"

size_t attribute_count(const op_attribute *list)
{
    size_t count = 0;
    while (list && list[count].info.name)
        count++;
    return count;
}

static clarion_status refuse_value(const op_attribute *row, const char *value)
{
    static const char *const wanted[] = {
        [CLARION_PARAMETER_BOOL] = "true or false",
        [CLARION_PARAMETER_INT] = "an integer",
        [CLARION_PARAMETER_FLOAT] = "a real number",
        [CLARION_PARAMETER_SCALAR] = "a number",
        [CLARION_PARAMETER_INT_LIST] = "a list of integers, such as 0,2",
        [CLARION_PARAMETER_FLOAT_LIST] = "a list of numbers, such as 0.5,2",
        [CLARION_PARAMETER_DTYPE] = "a dtype",
        [CLARION_PARAMETER_TEXT] = "text",
    };
    return REFUSE(CLARION_ERR_VALUE, "%s is '%.64s', but must be %s", row->info.name, value,
                  row->info.choices ? format_choices(row->info.choices).text
                                    : wanted[row->info.type]);
}

static void store(const op_attribute *row, const void *value, void *params)
{
    memcpy((char *)params + row->offset, value, row->bytes);
}

static void store_scalar(const op_attribute *row, clarion_scalar value, void *params)
{
    int32_t narrow = (int32_t)value.integer;
    bool flag = value.integer;
    const void *const forms[] = {[FIELD_BOOL] = &flag,
                                 [FIELD_ENUM] = &narrow,
                                 [FIELD_INT64] = &value.integer,
                                 [FIELD_DOUBLE] = &value.real,
                                 [FIELD_SCALAR] = &value};
    store(row, forms[row->field], params);
}

static size_t array_length(const op_attribute *row)
{
    return row->bytes / sizeof(int64_t);
}

static clarion_status set_reals(const op_attribute *row, const clarion_scalar *items, size_t count,
                                void *params)
{
    if (count == 0 || count > array_length(row))
        return REFUSE(CLARION_ERR_VALUE, "%s must have from 1 to %zu numbers", row->info.name,
                      array_length(row));
    for (size_t i = 0; i < count; i++)
        if (items[i].kind != CLARION_SCALAR_INT && items[i].kind != CLARION_SCALAR_FLOAT)
            return refuse_value(row, format_scalar(items[i]).text);
    double *array = (void *)((char *)params + row->offset);
    for (size_t i = 0; i < array_length(row); i++)
        array[i] = scalar_real(items[i % count]);
    return CLARION_OK;
}

clarion_status attribute_set_scalar(const op_attribute *row, clarion_scalar value, void *params)
{
    bool is_int = value.kind == CLARION_SCALAR_INT;
    bool fits = is_int;
    switch (row->info.type) {
    case CLARION_PARAMETER_BOOL:
        fits = value.kind == CLARION_SCALAR_BOOL || (is_int && (uint64_t)value.integer <= 1);
        value = fits ? clarion_scalar_bool(value.integer) : value;
        break;
    case CLARION_PARAMETER_FLOAT:
        fits = is_int || value.kind == CLARION_SCALAR_FLOAT;
        value = fits ? clarion_scalar_float(scalar_real(value)) : value;
        break;
    case CLARION_PARAMETER_SCALAR:
        fits = scalar_is_valid(value);
        break;
    case CLARION_PARAMETER_FLOAT_LIST:
        return set_reals(row, &value, 1, params);
    case CLARION_PARAMETER_INT_LIST:
    case CLARION_PARAMETER_TEXT:
        fits = false;
        break;
    default:
        break;
    }
    if (!fits)
        return refuse_value(row, format_scalar(value).text);
    store_scalar(row, value, params);
    return CLARION_OK;
}

clarion_status attribute_set_list(const op_attribute *row, clarion_int_list list, void *params)
{
    if (row->info.type == CLARION_PARAMETER_FLOAT_LIST) {
        clarion_scalar items[MAX_LIST];
        for (size_t i = 0; i < list.count && i < MAX_LIST; i++)
            items[i] = clarion_scalar_int(list.values[i]);
        return set_reals(row, items, list.count, params);
    }
    if (row->info.type != CLARION_PARAMETER_INT_LIST)
        return refuse_value(row, format_list(list.values, list.count).text);
    if (row->field == FIELD_LIST) {
        store(row, &list, params);
        return CLARION_OK;
    }
    int64_t *array = (void *)((char *)params + row->offset);
    for (size_t i = 0; list.count > 0 && i < array_length(row); i++)
        array[i] = list.values[i % list.count];
    return CLARION_OK;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static clarion_status parse_items(const op_attribute *row, const char *text,
                                  clarion_scalar items[MAX_LIST + 1], size_t *count)
{
    const char *at = skip_spaces(text);
    const char *closer = *at == '[' ? "]" : *at == '(' ? ")" : "";
    at = skip_spaces(at + strlen(closer));

    for (*count = 0; *at != *closer && *count <= MAX_LIST; ++*count) {
        if (scalar_parse_prefix(at, &at, &items[*count], last_error()) != CLARION_OK)
            return refuse_value(row, text);
        at = skip_spaces(at);
        if (*at == ',')
            at = skip_spaces(at + 1);
        else if (*at != *closer)
            return refuse_value(row, text);
    }
    if (*count <= MAX_LIST && *skip_spaces(at + strlen(closer)) != '\0')
        return refuse_value(row, text);
    return CLARION_OK;
}

clarion_status attribute_set_text(const op_attribute *row, const char *text, void *params)
{
    clarion_scalar value;
    clarion_dtype dtype;
    size_t choice;
    switch (row->info.type) {
    case CLARION_PARAMETER_TEXT:
        store(row, (const void *)&text, params);
        return CLARION_OK;
    case CLARION_PARAMETER_FLOAT_LIST: {
        clarion_scalar items[MAX_LIST + 1];
        size_t count;
        TRY(parse_items(row, text, items, &count));
        return set_reals(row, items, count, params);
    }
    case CLARION_PARAMETER_DTYPE:
        TRY(failing_as(row->info.name, dtype_parse(text, &dtype, last_error())));
        return attribute_set_scalar(row, clarion_scalar_int(dtype), params);
    case CLARION_PARAMETER_CHOICE:
        if (!choice_find(row->info.choices, text, &choice))
            return refuse_value(row, text);
        return attribute_set_scalar(row, clarion_scalar_int((int64_t)choice), params);
    default:
        TRY(failing_as(row->info.name, scalar_parse(text, &value, last_error())));
        return attribute_set_scalar(row, value, params);
    }
}

clarion_status attribute_parse_list(const op_attribute *row, const char *text,
                                    int64_t values[MAX_LIST + 1], clarion_int_list *list)
{
    clarion_scalar items[MAX_LIST + 1];
    size_t count;
    TRY(parse_items(row, text, items, &count));
    for (size_t i = 0; i < count; i++) {
        if (items[i].kind != CLARION_SCALAR_INT)
            return refuse_value(row, text);
        values[i] = items[i].integer;
    }
    *list = (clarion_int_list){values, count};
    return CLARION_OK;
}

static clarion_status check_list(const op_attribute *row, const void *field,
                                 const attribute_setting *setting)
{
    const clarion_int_list *list = field;
    if (row->field == FIELD_LIST && list->count > 0 && !list->values)
        return REFUSE(CLARION_ERR_VALUE, "%s is NULL, but its count is %zu", row->info.name,
                      list->count);
    if (row->field == FIELD_LIST || !setting)
        return CLARION_OK;

    list = &setting->list;
    size_t length = array_length(row);
    if (list->count > 0 && length % list->count == 0)
        return CLARION_OK;
    message_set(last_error(), "%s is %s, but must have 1", row->info.name,
                format_list(list->values, list->count).text);
    for (size_t count = 2; count <= length; count++)
        if (length % count == 0)
            message_append(last_error(), "%s%zu", count < length ? ", " : " or ", count);
    message_append(last_error(), " numbers");
    return CLARION_ERR_VALUE;
}

static int64_t load_integer(const op_attribute *row, const void *field,
                            const attribute_setting *setting)
{
    if (setting && setting->wide_integer)
        return setting->wide_integer;
    return row->field == FIELD_ENUM ? *(const int32_t *)field : *(const int64_t *)field;
}

static clarion_status check_dtype(const clarion_parameter_info *info, int64_t number)
{
    bool has_default = info->flags & CLARION_PARAMETER_OPTIONAL || info->default_text;
    if (dtype_is_valid(number) || (has_default && number == CLARION_DTYPE_NONE))
        return CLARION_OK;
    return REFUSE(CLARION_ERR_DTYPE, "%s is %" PRId64 ", which is no dtype", info->name, number);
}

static clarion_status check_choice(const clarion_parameter_info *info, int64_t number)
{
    for (int64_t i = 0; info->choices[i]; i++)
        if (number == i)
            return CLARION_OK;
    return REFUSE(CLARION_ERR_VALUE, "%s is %" PRId64 ", but must be %s", info->name, number,
                  format_choices(info->choices).text);
}

clarion_status attribute_check(const op_attribute *row, const void *params,
                               const attribute_setting *setting)
{
    const void *field = attribute_field(row, params);
    if ((setting && !setting->is_set) ||
        (row->field == FIELD_SCALAR && !scalar_is_valid(*(const clarion_scalar *)field)))
        return row->info.flags & CLARION_PARAMETER_OPTIONAL
                   ? CLARION_OK
                   : REFUSE(CLARION_ERR_VALUE, "the attribute %s needs a value", row->info.name);

    switch (row->info.type) {
    case CLARION_PARAMETER_INT_LIST:
        return check_list(row, field, setting);
    case CLARION_PARAMETER_DTYPE:
        return check_dtype(&row->info, load_integer(row, field, setting));
    case CLARION_PARAMETER_CHOICE:
        return check_choice(&row->info, load_integer(row, field, setting));
    default:
        return CLARION_OK;
    }
}
