#include "onnxruntime/passes/pattern.h"

#include <math.h>
#include <string.h>

/* Each function returns the rest of the pattern, or NULL if the value does not match. */
static const char *match(const char *pattern, value *v, captures *found);

static const char *match_number(const char *pattern, const value *v, captures *found)
{
    clarion_scalar wanted, given = value_element(v);
    clarion_message unused;
    if (given.kind == CLARION_SCALAR_NONE ||
        scalar_parse_prefix(pattern, &pattern, &wanted, &unused) != CLARION_OK)
        return NULL;
    if (v->shape.rank > found->number_rank)
        found->number_rank = v->shape.rank;
    double rounded =
        scalar_real(dtype_in(v->dtype, DTYPES_HALF) ? scalar_cast(wanted, v->dtype) : wanted);
    /* A model in f64 may mean the digits that it has. */
    double tolerance = v->dtype == CLARION_F64 ? 0x1p-51 : 0x1p-22;
    return fabs(scalar_real(given) - rounded) <= tolerance * fabs(rounded) ? pattern : NULL;
}

static const char *match_letter(const char *pattern, value *v, captures *found)
{
    value **bound = &found->by_letter[*pattern++ - 'a'];
    if (*bound && *bound != v)
        return NULL;
    *bound = v;
    return strncmp(pattern, " = ", 3) == 0 ? match(pattern + 3, v, found) : pattern;
}

/* `pattern` is at the opening bracket. Captures are kept only if all inputs match. */
static const char *match_inputs(const char *pattern, const node *n, bool swapped, captures *found)
{
    captures trial = *found;
    for (size_t k = 0; pattern && *pattern != ')'; k++)
        pattern = match(pattern + strspn(pattern, "(, "), node_input(n, k ^ swapped), &trial);
    if (!pattern)
        return NULL;
    *found = trial;
    return pattern + 1;
}

static const char *match_node(const char *pattern, const node *n, captures *found)
{
    size_t length = strcspn(pattern, "(");
    if (!n || strncmp(n->type, pattern, length) != 0 || n->type[length] != '\0')
        return NULL;
    const char *rest = match_inputs(pattern + length, n, false, found);
    if (!rest && (node_is(n, "Add") || node_is(n, "Mul")))
        rest = match_inputs(pattern + length, n, true, found);
    return rest;
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static const char *match(const char *pattern, value *v, captures *found)
{
    if (!v)
        return NULL;
    if (is_lower(pattern[0]) && !is_lower(pattern[1]))
        return match_letter(pattern, v, found);
    if (is_lower(*pattern) || (*pattern >= 'A' && *pattern <= 'Z'))
        return match_node(pattern, v->producer, found);
    return match_number(pattern, v, found);
}

bool pattern_match(const char *pattern, value *v, captures *found)
{
    *found = (captures){0};
    return match(pattern, v, found) != NULL;
}
