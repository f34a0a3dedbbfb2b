#include "expression/typing.h"

#include <math.h>

#include "core/scalar.h"
#include "dispatch/op_table.h"
#include "expression/fold.h"

static value_type type_input(const graph *g, const clarion_tensor *input)
{
    value_type type = {g->widens_inputs ? dtype_compute(input->dtype) : input->dtype,
                       .strength = STRENGTH_TENSOR, .number = input->scalar};
    if (input->kind == TENSOR_HOST_SCALAR)
        type.strength = STRENGTH_HOST_SCALAR;
    else if (tensor_shape(input)->rank == 0)
        type.strength = STRENGTH_RANK_ZERO;
    return type;
}

static clarion_dtype join(clarion_dtype a, clarion_dtype b)
{
    return a == CLARION_DTYPE_NONE ? b : dtype_promote(a, b);
}

/* Promote the dtypes found at each strength, which are NONE where there was none. */
static clarion_dtype settle(const clarion_dtype found[STRENGTH_COUNT])
{
    clarion_dtype result = found[STRENGTH_TENSOR];
    clarion_dtype rank_zero = found[STRENGTH_RANK_ZERO];
    clarion_dtype host = found[STRENGTH_HOST_SCALAR];
    if (rank_zero && (!result || dtype_kind(rank_zero) != dtype_kind(result)))
        result = join(result, rank_zero);
    if (host && (!result || dtype_kind(host) > dtype_kind(result)))
        result = join(result, host);
    return result;
}

static bool is_open_bound(const value_type *types, const elementwise_row *row, const graph_value *v,
                          size_t k)
{
    if (row->typing != TYPING_BOUNDED || k < row->input_count)
        return false;
    const clarion_scalar *bound = &types[v->operands[k]].number;
    return bound->kind == CLARION_SCALAR_FLOAT && isinf(bound->real);
}

static clarion_status check_scalar_fits(const value_type *type, clarion_dtype dtype)
{
    if (!dtype_in(dtype, DTYPES_INT))
        return CLARION_OK;
    bool wraps = type->number.kind == CLARION_SCALAR_INT &&
                 scalar_cast(type->number, dtype).integer != type->number.integer;
    if (wraps || type->is_big)
        return REFUSE(CLARION_ERR_VALUE, "the scalar %s does not fit in %s",
                      format_scalar(type->number).text, dtype_name(dtype));
    return CLARION_OK;
}

static clarion_dtype result_dtype(const elementwise_row *row, clarion_dtype operands)
{
    switch (row->typing) {
    case TYPING_PREDICATE:
        return CLARION_BOOL;
    case TYPING_PART:
        return dtype_part(operands);
    case TYPING_BYTE:
        return CLARION_U8;
    default:
        return operands;
    }
}

static clarion_status type_op(const value_type *types, const elementwise_row *row,
                              const graph_value *v, value_type *type)
{
    clarion_dtype found[STRENGTH_COUNT] = {CLARION_DTYPE_NONE};
    *type = (value_type){.strength = STRENGTH_HOST_SCALAR};
    for (size_t k = 0; k < v->count; k++) {
        value_type operand = types[v->operands[k]];
        if (operand.strength > type->strength)
            type->strength = operand.strength;
        if (k == 0 && row->typing == TYPING_SELECTION) {
            if (operand.dtype != CLARION_BOOL)
                return REFUSE(CLARION_ERR_DTYPE, "the condition is %s, but must be bool",
                              dtype_name(operand.dtype));
        } else if (!is_open_bound(types, row, v, k)) {
            found[operand.strength] = join(found[operand.strength], operand.dtype);
        }
    }

    clarion_dtype dtype = settle(found);
    /* sqrt(2) is as good as sqrt(2.0). */
    bool floats_freely = type->strength == STRENGTH_HOST_SCALAR && row->dtypes == DTYPES_FLOAT;
    if ((row->typing == TYPING_QUOTIENT || floats_freely) && dtype_in(dtype, DTYPES_BITS))
        dtype = CLARION_F32;
    if (!dtype_in(dtype, row->dtypes))
        return REFUSE(CLARION_ERR_DTYPE, "it takes %s, not %s", format_dtypes(row->dtypes).text,
                      dtype_name(dtype));
    type->operand_dtype = dtype;
    type->dtype = result_dtype(row, dtype);
    return CLARION_OK;
}

/* A fold can change the kind: 10 ** -3 is a float. */
static value_type type_folded(const host_number *number)
{
    return (value_type){dtype_of_kind(number->kind), .strength = STRENGTH_HOST_SCALAR,
                        .number = host_number_as_scalar(number),
                        .is_big = host_number_is_big(number)};
}

/* A call of one op is not folded: it computes in its dtype, as it would on tensors. */
static clarion_status type_and_fold(const graph *g, size_t index, value_type *types,
                                    host_number *numbers)
{
    const graph_value *v = &g->values[index];
    value_type *type = &types[index];
    TRY(type_op(types, elementwise_find(v->op), v, type));
    if (type->strength == STRENGTH_HOST_SCALAR && !g->is_one_op) {
        host_number folded;
        TRY(fold_op(v, dtype_kind(type->operand_dtype), numbers, &folded));
        numbers[index] = folded;
        if (folded.kind != CLARION_SCALAR_NONE) {
            *type = type_folded(&folded);
            return CLARION_OK;
        }
    }
    for (size_t k = 0; k < v->count; k++)
        TRY(check_scalar_fits(&types[v->operands[k]], type->operand_dtype));
    return CLARION_OK;
}

static value_type type_cast(const graph_value *v, const value_type *types,
                            const host_number *numbers)
{
    uint32_t operand = v->operands[0];
    bool is_tensor = types[operand].strength == STRENGTH_TENSOR;
    value_type type = {v->dtype, .strength = is_tensor ? STRENGTH_TENSOR : STRENGTH_RANK_ZERO};
    /* An integer keeps its low bits, which the nearest float has lost. */
    if (types[operand].is_big && dtype_in(v->dtype, DTYPES_INT))
        type.number =
            scalar_cast(clarion_scalar_int(bigint_to_i64(numbers[operand].integer)), v->dtype);
    return type;
}

static clarion_status type_reduction(const graph *g, graph_types *types)
{
    clarion_op op = g->reduction.op;
    clarion_dtype dtype = types->values[g->reduction.value].dtype;
    clarion_dtype_set allowed = op_by_id(op)->info.dtypes;
    if (!dtype_in(dtype, allowed))
        return REFUSE(CLARION_ERR_DTYPE, "it takes %s, not %s", format_dtypes(allowed).text,
                      dtype_name(dtype));

    if (op == CLARION_OP_REDUCE_ALL || op == CLARION_OP_REDUCE_ANY)
        dtype = CLARION_BOOL;
    if ((op == CLARION_OP_REDUCE_SUM || op == CLARION_OP_REDUCE_PROD) &&
        dtype_in(dtype, DTYPES_BITS))
        dtype = CLARION_I64;
    types->reduction_operand = dtype_compute(dtype);
    types->reduction_result = op_is_arg_reduction(op) ? CLARION_I64 : dtype;
    return check_scalar_fits(&types->values[g->reduction.value], dtype);
}

static clarion_status naming_op(const graph *g, clarion_op op, clarion_status status)
{
    if (status == CLARION_OK || g->is_one_op)
        return status;
    return failing_as(op_by_id(op)->info.name, status);
}

static value_type type_leaf(const graph *g, const graph_value *v, clarion_tensor *const *inputs)
{
    if (v->op == CLARION_NODE_INPUT)
        return type_input(g, inputs[v->operands[0]]);
    return (value_type){dtype_of_kind(v->constant.kind), .strength = STRENGTH_HOST_SCALAR,
                        .number = v->constant};
}

clarion_status graph_find_types(const graph *g, clarion_tensor *const *inputs, graph_types *types)
{
    host_number numbers[MAX_EXPRESSION_VALUES]; /* Set for the host scalars that may be folded. */
    for (size_t i = 0; i < g->value_count; i++) {
        const graph_value *v = &g->values[i];
        value_type *type = &types->values[i];
        if (v->op == CLARION_NODE_INPUT || v->op == CLARION_NODE_SCALAR) {
            *type = type_leaf(g, v, inputs);
            if (type->strength == STRENGTH_HOST_SCALAR && !g->is_one_op)
                numbers[i] = host_number_of(type->number);
        } else if (v->op == CLARION_OP_CAST) {
            *type = type_cast(v, types->values, numbers);
        } else {
            TRY(naming_op(g, v->op, type_and_fold(g, i, types->values, numbers)));
        }
    }
    for (size_t i = 0; i < g->output_count; i++) {
        const value_type *output = &types->values[g->outputs[i]];
        TRY(check_scalar_fits(output, output->dtype));
    }
    if (!g->reduction.op)
        return CLARION_OK;
    return naming_op(g, g->reduction.op, type_reduction(g, types));
}
