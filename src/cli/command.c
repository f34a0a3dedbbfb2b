#include "cli/command.h"

#include <fnmatch.h>
#include <string.h>

clarion_status device_open(const arguments *args, clarion_device **device, clarion_message *error)
{
    return checked(clarion_device_open(args->device, args->options.items, device), error);
}

bool op_matches(const clarion_op_info *op, const char *pattern)
{
    const clarion_op_info *named;
    if (clarion_op_find(pattern, &named) == CLARION_OK)
        return named == op;
    return fnmatch(pattern, op->name, 0) == 0 || strcmp(pattern, op->family) == 0;
}

bool op_matches_any(const clarion_op_info *op, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (op_matches(op, *patterns))
            return true;
    return false;
}

clarion_status op_pattern_check(const char *pattern, clarion_message *error)
{
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++)
        if (op_matches(op, pattern))
            return CLARION_OK;
    if (strpbrk(pattern, "*?["))
        return FAIL(error, CLARION_ERR_VALUE, "no op matches '%s'", pattern);
    return checked(clarion_op_find(pattern, &op), error);
}

size_t parameter_count(const clarion_parameter_info *(*list)(clarion_op, size_t), clarion_op op)
{
    size_t count = 0;
    while (list(op, count))
        count++;
    return count;
}

short_text format_bytes(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, amount, units[unit]);
    return out;
}

short_text format_dtype_list(clarion_dtype_set dtypes)
{
    short_text out = {""};
    size_t used = 0;
    for (clarion_dtype dtype = CLARION_BOOL; dtype_is_valid(dtype); dtype++)
        if (dtype_in(dtype, dtypes))
            used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%s",
                                     used ? " " : "", dtype_name(dtype));
    return out;
}

void json_dtypes(json *out, const char *key, clarion_dtype_set dtypes)
{
    json_open(out, key, '[');
    for (clarion_dtype dtype = CLARION_BOOL; dtype_is_valid(dtype); dtype++)
        if (dtype_in(dtype, dtypes))
            json_string(out, NULL, dtype_name(dtype));
    json_close(out, ']');
}
