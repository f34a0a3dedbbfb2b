#include "opencl/tuning/knobs.h"

#include <stdlib.h>
#include <string.h>

#include "core/options.h"

typedef struct knob_row {
    clarion_opencl_knob about;
    knob_number first; /* A value such as "6x2" sets the next number too. */
} knob_row;

/* clang-format off */
#define KNOB(schedule, name, first, work, meaning, ...) \
    {{sizeof(clarion_opencl_knob), name, schedule, work, meaning, \
      (const char *const[]){__VA_ARGS__, NULL}}, first}

/* In the order of the search. Knobs that are timed on the same workload are adjacent. */
static const knob_row rows[] = {
    KNOB("cpu", "vector_bytes", KNOB_VECTOR_BYTES, "vectors",
         "bytes in a vector of a kernel's widest type", "16", "32", "64"),
    KNOB("cpu", "items_per_unit", KNOB_ITEMS_PER_UNIT, "vectors",
         "work-items that share the work, for each core", "1", "4", "16", "64"),
    KNOB("cpu", "matmul_tile", KNOB_TILE_ROWS, "products",
         "rows by vectors of a GEMM's register tile", "4x3", "6x2", "6x4", "8x2", "8x3"),
    KNOB("cpu", "matmul_depth", KNOB_TILE_DEPTH, "products",
         "length of a GEMM's block of K that stays in the cache", "128", "256", "512"),

    KNOB("gpu", "group_size", KNOB_GROUP_SIZE, "vectors",
         "the most work-items in a group", "32", "64", "128", "256"),
    KNOB("gpu", "vector_bytes", KNOB_VECTOR_BYTES, "vectors",
         "bytes in a vector of a kernel's narrowest operand", "8", "16", "32"),
    KNOB("gpu", "item_vectors", KNOB_ITEM_VECTORS, "vectors",
         "vectors for each work-item of an elementwise op", "1", "2", "4"),
    KNOB("gpu", "items_per_unit", KNOB_ITEMS_PER_UNIT, "vectors",
         "work-items that keep a compute unit busy", "512", "2048", "8192"),
    KNOB("gpu", "matmul_tile", KNOB_TILE_ROWS, "products",
         "rows of a GEMM's tile for a work-item, by work-items across a group",
         "4x8", "4x16", "8x8", "8x16", "8x32", "16x16"),
};
/* clang-format on */

const clarion_opencl_knob *knob_describe(size_t index)
{
    return index < COUNT_OF(rows) ? &rows[index].about : NULL;
}

static bool spells(const char *word, const char *text, size_t length)
{
    return strlen(word) == length && strncmp(word, text, length) == 0;
}

static clarion_status find_row(const char *schedule_name, const char *name, size_t length,
                               const knob_row **row, clarion_message *error)
{
    const char *names[COUNT_OF(rows) + 1] = {NULL};
    size_t count = 0;
    for (*row = rows; *row < rows + COUNT_OF(rows); ++*row) {
        if (strcmp((*row)->about.schedule, schedule_name) != 0)
            continue;
        if (spells((*row)->about.name, name, length))
            return CLARION_OK;
        names[count++] = (*row)->about.name;
    }
    return FAIL(error, CLARION_ERR_VALUE, "the %s schedule has no knob '%.*s'; use %s",
                schedule_name, (int)min_i64((int64_t)length, 64), name, format_choices(names).text);
}

static clarion_status set(knobs *k, const knob_row *row, const char *value, size_t length,
                          clarion_message *error)
{
    const char *const *listed = row->about.values;
    while (*listed && !spells(*listed, value, length))
        listed++;
    if (!*listed)
        return FAIL(error, CLARION_ERR_VALUE, "%s cannot be '%.*s'; use %s", row->about.name,
                    (int)min_i64((int64_t)length, 64), value,
                    format_choices(row->about.values).text);

    char *rest;
    k->numbers[row->first] = (uint16_t)strtol(*listed, &rest, 10);
    if (*rest == 'x')
        k->numbers[row->first + 1] = (uint16_t)strtol(rest + 1, NULL, 10);
    return CLARION_OK;
}

clarion_status knobs_parse(const char *schedule_name, const char *text, knobs *out,
                           clarion_message *error)
{
    knobs parsed = {{0}};
    do {
        const knob_row *row;
        size_t length = strcspn(text, ":,");
        TRY(find_row(schedule_name, text, length, &row, error));
        text += length + (text[length] == ':');
        length = strcspn(text, ",");
        TRY(set(&parsed, row, text, length, error));
        text += length;
    } while (*text++ == ',');
    *out = parsed;
    return CLARION_OK;
}
