#include "dispatch/params.h"

#include <pthread.h>
#include <string.h>

#include "dispatch/op_table.h"

/* Marks fields that this release lacks as untouched. Zero cannot: it is a legal attribute. */
enum { UNTOUCHED_BYTE = 0xa5 };

void sized_init(void *sized, size_t size, const void *defaults)
{
    size_t known = *(const size_t *)defaults;
    if (!sized || size < sizeof size)
        return;
    memset(sized, UNTOUCHED_BYTE, size);
    memcpy(sized, defaults, size < known ? size : known);
    memcpy(sized, &size, sizeof size);
}

clarion_status sized_read(const void *given, void *whole)
{
    if (!given)
        return CLARION_OK;
    size_t size = *(const size_t *)given;
    size_t known = *(const size_t *)whole;
    enum { MOST_BYTES = 4096 };
    if (size < sizeof size || size % sizeof size != 0 || size > MOST_BYTES)
        return REFUSE(CLARION_ERR_VALUE, "a struct's size is %zu; set it with its init function",
                      size);
    for (size_t at = known; at < size; at++)
        if (((const unsigned char *)given)[at] != UNTOUCHED_BYTE)
            return REFUSE(CLARION_ERR_UNSUPPORTED,
                          "a struct sets fields past the %zu bytes that this release knows", known);
    memcpy(whole, given, size < known ? size : known);
    memcpy(whole, &known, sizeof known);
    return CLARION_OK;
}

/* The rows state their defaults as text, which is parsed once. Private structs ignore theirs. */
static any_params defaults[OP_LIST_COUNT];

static clarion_status parse_default(const op_attribute *row, any_params *params)
{
    const char *text = row->init_text ? row->init_text : row->info.default_text;
    if (!text || row->field == FIELD_LIST)
        return CLARION_OK;
    if (row->field != FIELD_ARRAY)
        return attribute_set_text(row, text, params);
    int64_t values[MAX_LIST + 1];
    clarion_int_list list;
    TRY(attribute_parse_list(row, text, values, &list));
    return attribute_set_list(row, list, params);
}

/* It cannot fail: clarion_call_create() parses the same texts, and is tested on every op. */
static void parse_defaults(void)
{
    for (size_t i = 0; i < OP_LIST_COUNT; i++) {
        const op_attribute *rows = op_by_id(op_list[i].op)->attributes;
        for (size_t k = 0; k < attribute_count(rows); k++)
            (void)parse_default(&rows[k], &defaults[i]);
        defaults[i].size = rows ? rows[0].params_size : 0;
    }
}

static const any_params *defaults_of(const op_def *op)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_defaults);
    return &defaults[op->position];
}

void params_init(const op_def *op, void *params, size_t size)
{
    sized_init(params, size, defaults_of(op));
}

clarion_status params_read(const op_def *op, const void *given, void *whole)
{
    const any_params *preset = defaults_of(op);
    memcpy(whole, preset, preset->size);
    return sized_read(given, whole);
}

static bool is_at_default(const op_def *op, const op_attribute *row, const void *params)
{
    const void *field = attribute_field(row, params);
    if (row->field == FIELD_LIST)
        return ((const clarion_int_list *)field)->count == 0;
    return memcmp(field, attribute_field(row, defaults_of(op)), row->bytes) == 0;
}

const void *params_shorten(const op_def *op, const void *params, any_params *room)
{
    if (!op->attributes)
        return NULL;
    memcpy(room, params, op->attributes[0].params_size);
    room->size = sizeof room->size;
    for (const op_attribute *row = op->attributes; row->info.name; row++) {
        size_t end = row->offset + row->bytes;
        if (end > room->size && !(row->is_appended && is_at_default(op, row, params)))
            room->size = end;
    }
    return room;
}
