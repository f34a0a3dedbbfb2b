/*
 * An expression as OpenCL C. Node i becomes the variable v<i>, operand i the pointer p<i>, and the
 * scalar of node i the member s.v<i>. f16 and bf16 values are held as their bits.
 */
#include "opencl/launch/expression.h"

static const char *vector_name(clarion_dtype dtype)
{
    return source_type_name(dtype_in(dtype, DTYPES_HALF) ? CLARION_I16 : dtype);
}

/* What a cast converts from, once f16 and bf16 are widened and complex numbers taken apart. */
static clarion_dtype cast_source(clarion_dtype from)
{
    return dtype_part(dtype_compute(from));
}

static void include_cast(source *s, clarion_dtype from, clarion_dtype to)
{
    clarion_dtype type = cast_source(from);
    source_include(s, dtype_in(type, DTYPES_FLOAT) ? "math/cast/real.cl" : "math/cast/integer.cl",
                   type);
    if (dtype_in(from, DTYPES_HALF) || dtype_in(to, DTYPES_HALF))
        source_include(s, "lib/half.cl", CLARION_DTYPE_NONE);
}

/* The operands' dtype. The last operand has it even in `where`. */
static clarion_dtype operand_dtype(const expression_variant *v, const clarion_node *node)
{
    return v->nodes[node->operands[node->count - 1]].dtype;
}

static void include_node(source *s, const expression_variant *v, const clarion_node *node)
{
    if (node_is_leaf(node))
        storage_include(s, node->dtype);
    else if (node->op == CLARION_OP_CAST)
        include_cast(s, operand_dtype(v, node), node->dtype);
    else
        source_include_op(s, elementwise_find(node->op)->name, operand_dtype(v, node));
    if (node_may_fault(node))
        source_include(s, "lib/fault.cl", CLARION_DTYPE_NONE);
}

/* The padding at its end is spelled out, since Rusticl 22.3 would leave it out of the size. */
static bool write_scalar_struct(source *s, const expression_variant *v)
{
    scalar_layout members = SCALAR_LAYOUT_EMPTY;
    for (uint32_t i = 0; i < v->node_count; i++) {
        if (v->nodes[i].op != CLARION_NODE_SCALAR)
            continue;
        source_printf(s, "%s    %s v%u;\n", members.end ? "" : "typedef struct {\n",
                      storage_element_name(v->nodes[i].dtype), i);
        scalar_layout_add(&members, v->nodes[i].dtype);
    }
    int padding = (int)(scalar_layout_size(members) - members.end);
    if (padding)
        source_printf(s, "    uchar padding[%d];\n", padding);
    if (members.end)
        source_printf(s, "} scalars;\n");
    return members.end != 0;
}

static void write_parameter_lists(source *s, const expression_variant *v)
{
    int pointer_count = v->input_count + v->output_count;
    bool has_scalars = write_scalar_struct(s, v);
    bool may_fault = false;
    for (uint32_t i = 0; i < v->node_count; i++)
        may_fault |= node_may_fault(&v->nodes[i]);

    source_printf(s, "#define EXPRESSION_PARAMETERS");
    for (int i = 0; i < pointer_count; i++)
        source_printf(s, " %s__global %s *p%d,", i < v->input_count ? "const " : "",
                      storage_element_name(v->geometry.dtypes[i]), i);
    source_printf(s, "%s%s\n", has_scalars ? " scalars s," : "",
                  may_fault ? " __global fault_record *fault," : "");

    source_printf(s, "#define EXPRESSION_ARGUMENTS");
    for (int i = 0; i < pointer_count; i++)
        source_printf(s, " p%d,", i);
    source_printf(s, "%s%s\n", has_scalars ? " s," : "", may_fault ? " fault," : "");
}

/* Up to the last argument that loads and stores share. */
static void write_access(source *s, const expression_variant *v, const char *verb, uint32_t operand)
{
    short_text suffix =
        storage_function_suffix(v->geometry.dtypes[operand], v->geometry.access[operand]);
    source_printf(s, "%s_%s(p%u + VECTOR_OFFSET(g, at, %u, vector), LANE_STRIDE(g, %u), lanes",
                  verb, suffix.text, operand, operand, operand);
}

static void write_input(source *s, const expression_variant *v, const clarion_node *node)
{
    /* A host may have written any byte into a bool. */
    bool is_bool = node->dtype == CLARION_BOOL;
    source_printf(s, "%s", is_bool ? "TO_BOOL((uchar)0 != " : "");
    write_access(s, v, "load", node->operands[0]);
    source_printf(s, "%s", is_bool ? "))" : ")");
}

static void write_scalar(source *s, clarion_dtype dtype, uint32_t index)
{
    if (dtype_in(dtype, DTYPES_COMPLEX))
        source_printf(s, "make_%s(s.v%u.re, s.v%u.im)", dtype_name(dtype), index, index);
    else
        source_printf(s, "s.v%u", index);
}

/* Convert the operand, or one `part` of it if it is complex, to a type that is not. */
static void write_part_cast(source *s, uint32_t operand, clarion_dtype from, const char *part,
                            clarion_dtype to)
{
    bool narrows = dtype_in(to, DTYPES_HALF);
    if (narrows)
        source_printf(s, "narrow_%s(", dtype_name(to));
    source_printf(s, "to_%s_%s(", narrows ? "sticky_f32" : source_type_name(to),
                  source_type_name(cast_source(from)));
    if (dtype_in(from, DTYPES_HALF))
        source_printf(s, "widen_%s(v%u)", dtype_name(from), operand);
    else
        source_printf(s, "v%u%s", operand, dtype_in(from, DTYPES_COMPLEX) ? part : "");
    source_printf(s, "%s", narrows ? "))" : ")");
}

static void write_cast(source *s, uint32_t operand, clarion_dtype from, clarion_dtype to)
{
    bool from_complex = dtype_in(from, DTYPES_COMPLEX);
    if (dtype_in(to, DTYPES_COMPLEX)) {
        source_printf(s, "{");
        write_part_cast(s, operand, from, ".re", dtype_part(to));
        source_printf(s, ", ");
        if (from_complex)
            write_part_cast(s, operand, from, ".im", dtype_part(to));
        else
            source_printf(s, "(%s_vector)0", dtype_name(dtype_part(to)));
        source_printf(s, "}");
        return;
    }
    write_part_cast(s, operand, from, ".re", to);
    if (from_complex && to == CLARION_BOOL) {
        source_printf(s, " | ");
        write_part_cast(s, operand, from, ".im", to);
    }
}

static void write_op(source *s, const expression_variant *v, const clarion_node *node)
{
    const elementwise_row *row = elementwise_find(node->op);
    const char *type = source_type_name(operand_dtype(v, node));
    source_printf(s, "op_%s_%s(", row->name, type);
    for (uint32_t k = 0; k < node->count; k++)
        source_printf(s, "%sv%u", k ? ", " : "", node->operands[k]);
    if (row->has_flag)
        source_printf(s, ", %s", node->flag ? "true" : "false");
    source_printf(s, ")");

    if (node_may_fault(node))
        source_printf(s,
                      ";\n    if (faults_%s_%s(v%u, v%u))\n"
                      "        record_fault(fault, FAULT_DIVZERO, %u, 0, 0)",
                      node->op == CLARION_OP_POW ? "pow" : "division", type, node->operands[0],
                      node->operands[1], node->op);
}

static void write_node(source *s, const expression_variant *v, uint32_t index)
{
    const clarion_node *node = &v->nodes[index];
    source_printf(s, "    %s_vector v%u = ", vector_name(node->dtype), index);
    if (node->op == CLARION_NODE_INPUT)
        write_input(s, v, node);
    else if (node->op == CLARION_NODE_SCALAR)
        write_scalar(s, node->dtype, index);
    else if (node->op == CLARION_OP_CAST)
        write_cast(s, node->operands[0], operand_dtype(v, node), node->dtype);
    else
        write_op(s, v, node);
    source_printf(s, ";\n");
}

void expression_write(source *s, const expression_variant *v)
{
    geometry_write(s, &v->geometry);
    for (int i = 0; i < v->input_count + v->output_count; i++) {
        storage_include(s, v->geometry.dtypes[i]);
        if (v->geometry.access[i] == ACCESS_ANY)
            source_include(s, "lib/storage/any.cl", storage_type(v->geometry.dtypes[i]));
    }
    for (uint32_t i = 0; i < v->node_count; i++)
        include_node(s, v, &v->nodes[i]);
    write_parameter_lists(s, v);

    source_printf(s, "INLINE void evaluate(EXPRESSION_PARAMETERS const geometry *g, cursor at, "
                     "index_t vector, int lanes");
    for (uint32_t i = 0; i < v->yield_count; i++)
        source_printf(s, ", %s_vector *yield%u", vector_name(v->nodes[v->yields[i]].dtype), i);
    source_printf(s, ")\n{\n");

    /* Every load comes before the first store, since an output may be an input. */
    for (uint32_t i = 0; i < v->node_count; i++)
        write_node(s, v, i);
    for (uint32_t i = 0; i < v->output_count; i++) {
        source_printf(s, "    ");
        write_access(s, v, "store", v->input_count + i);
        source_printf(s, ", v%u);\n", v->output_nodes[i]);
    }
    for (uint32_t i = 0; i < v->yield_count; i++)
        source_printf(s, "    *yield%u = v%u;\n", i, v->yields[i]);
    source_printf(s, "}\n");
}
