#include "onnxruntime/ops/operators.h"

#include <string.h>

static const operator_row *const topics[] = {
    conversion_rows, int8_product_rows,    elementwise_rows, reduction_rows,
    shape_rows,      movement_rows,        creation_rows,    norm_rows,
    skip_norm_rows,  matmul_rows,          quantized_rows,   conv_rows,
    pool_rows,       attention_rows,       group_query_rows, multi_head_rows,
    rotary_rows,     fused_attention_rows, einsum_rows,      recurrent_rows,
    signal_rows,     resize_rows,          grid_rows,        col2im_rows,
    scatter_rows,    nonzero_rows,         suppression_rows, random_rows,
};

static bool can_hold(value *const *values, size_t count, clarion_dtype_set device_dtypes,
                     clarion_message *reason)
{
    for (size_t k = 0; k < count; k++) {
        const value *v = values[k];
        if (v && !v->dtype)
            return FAIL(reason, false, "'%s' is no tensor of a dtype and a rank that Clarion has",
                        v->name);
        if (v && !dtype_in(v->dtype, device_dtypes))
            return FAIL(reason, false, "the device lacks %s", dtype_name(v->dtype));
    }
    return true;
}

static bool has_word(const char *list, const char *word)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strncmp(list, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}

static bool signature_fits(const operator_signature *known, const node *n, clarion_message *reason)
{
    for (size_t k = known->inputs; k < n->input_count; k++) {
        if (n->inputs[k])
            return FAIL(reason, false, "its input %zu, '%s', is not supported", k,
                        n->inputs[k]->name);
    }
    for (size_t k = known->outputs; k < n->output_count; k++) {
        if (n->outputs[k])
            return FAIL(reason, false, "its output %zu, '%s', is not supported", k,
                        n->outputs[k]->name);
    }
    for (const attribute *a = n->attributes; a; a = a->next) {
        if (!has_word(known->attributes, a->name))
            return FAIL(reason, false, "its attribute '%s' is not supported", a->name);
    }
    return true;
}

static bool has_4_bit_input(const node *n)
{
    for (size_t k = 0; k < n->input_count; k++) {
        if (n->inputs[k] && n->inputs[k]->is_4_bit)
            return true;
    }
    return false;
}

static int newest_opset(const node *n)
{
    return strchr(n->type, '.') ? NEWEST_CONTRIB_OPSET : NEWEST_OPSET;
}

static bool row_fits(const operator_row *row, const node *n, clarion_message *reason)
{
    bool is_nullary = (row->flags & OPERATOR_NULLARY) && node_has_output(n, 0);
    const value *first = is_nullary ? n->outputs[0] : node_input(n, 0);
    if (n->version < row->since || n->version > newest_opset(n))
        return FAIL(reason, false, "its definition of opset %d is not supported", n->version);
    if (!first || !node_has_output(n, 0))
        return FAIL(reason, false, "it lacks its first input or output");
    if (has_4_bit_input(n) && !(row->flags & OPERATOR_READS_4_BITS))
        return FAIL(reason, false, "it is not supported on 4-bit integers");
    if (!dtype_in(first->dtype, row->dtypes))
        return FAIL(reason, false, "it is not supported on %s", dtype_name(first->dtype));
    if (row->when[0] && !attribute_is(n, row->when[0], row->when[1]))
        return FAIL(reason, false, "its '%s' is not supported", row->when[0]);
    if (row->signature.attributes && !signature_fits(&row->signature, n, reason))
        return false;
    const char *obstacle = row->obstacle ? row->obstacle(n) : NULL;
    return obstacle ? FAIL(reason, false, "%s", obstacle) : true;
}

static const operator_row *find_row(const node *n, clarion_message *reason)
{
    message_set(reason, "Clarion has no such operator");
    for (size_t t = 0; t < COUNT_OF(topics); t++) {
        for (const operator_row *row = topics[t]; row->type; row++) {
            if (node_is(n, row->type) && row_fits(row, n, reason))
                return row;
        }
    }
    return NULL;
}

bool operator_assign(node *n, clarion_dtype_set device_dtypes, clarion_message *reason)
{
    if (can_hold(n->inputs, n->input_count, device_dtypes, reason) &&
        can_hold(n->outputs, n->output_count, device_dtypes, reason))
        n->row = find_row(n, reason);
    return n->row != NULL;
}

void operator_change(node *n, const char *type)
{
    clarion_message unused;
    n->type = type;
    n->version = newest_opset(n);
    n->row = find_row(n, &unused);
}
