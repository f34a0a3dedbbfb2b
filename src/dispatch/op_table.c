#include "dispatch/op_table.h"

#include <string.h>

static const op_def *const listed_ops[] = {
#define CLARION_OP(symbol, name, ...) &name##_op,
#include <clarion/ops.def>
};

static const op_def *op_at(size_t index)
{
    if (index < ELEMENTWISE_ROW_COUNT)
        return &elementwise_ops[index];
    index -= ELEMENTWISE_ROW_COUNT;
    return index < COUNT_OF(listed_ops) ? listed_ops[index] : NULL;
}

const op_def *op_by_id(clarion_op id)
{
    const elementwise_row *elementwise = elementwise_find(id);
    if (elementwise)
        return &elementwise_ops[elementwise->position];
    const op_list_row *row = op_list_find(id);
    return row ? listed_ops[row - op_list] : NULL;
}

enum { MAX_COMPARED = 64 };

/* The fewest insertions, deletions, substitutions and swaps that turn `typed` into `name`. */
static int64_t edit_distance(const char *typed, const char *name)
{
    size_t rows = strnlen(typed, MAX_COMPARED);
    size_t columns = strnlen(name, MAX_COMPARED);
    uint8_t cost[MAX_COMPARED + 1][MAX_COMPARED + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int64_t best = (int64_t)(i + j);
            if (i > 0 && j > 0) {
                bool differs = (typed[i - 1] | ' ') != (name[j - 1] | ' '); /* In any case. */
                best = min_i64(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = min_i64(best, cost[i - 1][j - 1] + differs);
            }
            if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
                best = min_i64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

/* A whole word of a name, as "mean" is of "reduce_mean", is nearer than any misspelling. */
static int64_t name_distance(const char *typed, const char *name)
{
    const char *last_word = strrchr(name, '_');
    if (last_word && strcmp(last_word + 1, typed) == 0)
        return 0;
    return edit_distance(typed, name);
}

static const char *nearest_name(const char *typed)
{
    const char *nearest = "";
    int64_t least = INT64_MAX;
    const op_def *op;
    for (size_t i = 0; (op = op_at(i)); i++) {
        int64_t distance = name_distance(typed, op->info.name);
        if (distance < least) {
            least = distance;
            nearest = op->info.name;
        }
    }
    return nearest;
}

clarion_status op_by_name(const char *name, const op_def **op)
{
    const op_def *candidate;
    for (size_t i = 0; (candidate = op_at(i)); i++) {
        if (strcmp(candidate->info.name, name) == 0) {
            *op = candidate;
            return CLARION_OK;
        }
    }
    return REFUSE(CLARION_ERR_VALUE, "there is no op '%.64s'; the nearest name is '%s'", name,
                  nearest_name(name));
}

clarion_status op_attribute_index(const op_def *op, const char *name, size_t *index)
{
    size_t count = attribute_count(op->attributes);
    for (*index = 0; *index < count; ++*index)
        if (strcmp(op->attributes[*index].info.name, name) == 0)
            return CLARION_OK;

    message_set(last_error(), "%s: there is no attribute '%.64s'; it has%s", op->info.name, name,
                count ? "" : " none");
    for (size_t i = 0; i < count; i++)
        message_append(last_error(), "%s %s", i ? "," : "", op->attributes[i].info.name);
    return CLARION_ERR_VALUE;
}

const clarion_op_info *clarion_op_at(size_t index)
{
    const op_def *op = op_at(index);
    return op ? &op->info : NULL;
}

const clarion_op_info *clarion_op_describe(clarion_op id)
{
    const op_def *op = op_by_id(id);
    return op ? &op->info : NULL;
}

clarion_status clarion_op_find(const char *name, const clarion_op_info **info)
{
    REQUIRE(name);
    REQUIRE(info);
    const op_def *op;
    TRY(op_by_name(name, &op));
    *info = &op->info;
    return CLARION_OK;
}

static const clarion_parameter_info *list_entry(const clarion_parameter_info *list, size_t index)
{
    return index < parameter_count(list) ? &list[index] : NULL;
}

const clarion_parameter_info *clarion_op_input(clarion_op id, size_t index)
{
    const op_def *op = op_by_id(id);
    return op ? list_entry(op->inputs, index) : NULL;
}

const clarion_parameter_info *clarion_op_attribute(clarion_op id, size_t index)
{
    const op_def *op = op_by_id(id);
    return op && index < attribute_count(op->attributes) ? &op->attributes[index].info : NULL;
}

const clarion_parameter_info *clarion_op_output(clarion_op id, size_t index)
{
    const op_def *op = op_by_id(id);
    return op ? list_entry(op->outputs, index) : NULL;
}

clarion_support clarion_op_support(const clarion_device *device, clarion_op id, clarion_dtype dtype)
{
    const op_def *op = op_by_id(id);
    if (!device || !op || !dtype_is_valid(dtype) ||
        !dtype_in(dtype, op->info.dtypes & device->physical->info->dtypes))
        return CLARION_SUPPORT_NONE;
    if (op->info.flags & CLARION_OP_IS_PRIMITIVE || op->traits & OP_ALWAYS_NATIVE)
        return CLARION_SUPPORT_NATIVE;

    const clarion_backend *backend = device->backend;
    bool is_native = !device->primitives_only && backend->queue_supports &&
                     backend->queue_supports(device->queue, id, dtype);
    return is_native ? CLARION_SUPPORT_NATIVE : CLARION_SUPPORT_BY_RULE;
}
