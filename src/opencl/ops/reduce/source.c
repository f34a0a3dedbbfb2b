#include "opencl/ops/reduce/source.h"

#include "opencl/runtime/queue.h"

static bool seeks_greatest(clarion_op op)
{
    /* Argmin does too, since it compares the keys of cl/math/rank.cl. */
    return op == CLARION_OP_REDUCE_MAX || finds_position(op);
}

static const char *op_name_of(clarion_op op)
{
    if (op == CLARION_OP_REDUCE_SUM || op == CLARION_OP_REDUCE_PROD)
        return op == CLARION_OP_REDUCE_SUM ? "add" : "multiply";
    return seeks_greatest(op) ? "maximum" : "minimum";
}

static const char *identity_of(clarion_op op, clarion_dtype type)
{
    static const char *const ranges[][2] = {
        [CLARION_BOOL] = {"0", "1"},
        [CLARION_U8] = {"0", "UCHAR_MAX"},
        [CLARION_I8] = {"SCHAR_MIN", "SCHAR_MAX"},
        [CLARION_I16] = {"SHRT_MIN", "SHRT_MAX"},
        [CLARION_I32] = {"INT_MIN", "INT_MAX"},
        [CLARION_I64] = {"LONG_MIN", "LONG_MAX"},
        [CLARION_F32] = {"-INFINITY", "INFINITY"},
        [CLARION_F64] = {"-INFINITY", "INFINITY"},
    };
    if (op == CLARION_OP_REDUCE_SUM || op == CLARION_OP_REDUCE_PROD)
        return op == CLARION_OP_REDUCE_SUM ? "0" : "1";
    return ranges[type][!seeks_greatest(op)];
}

static void write_rank(source *s, clarion_op op, clarion_dtype term)
{
    source_define_int(s, "RANKS_FLOATS", dtype_in(term, DTYPES_FLOAT));
    source_include(s, "math/rank.cl", term);
    source_printf(s, "typedef %s_vector term_t;\n", source_type_name(term));
    source_define(s, "RANK(x)", "rank_%s(x, %d)", source_type_name(term), op == CLARION_OP_ARGMAX);
}

/* FETCH_INPUTS prefetches one vector of each contiguous input. */
static void write_fetch(source *s, const expression_variant *e)
{
    source_printf(s, "#define FETCH_INPUTS(g, at, vector)");
    for (int i = 0; i < e->input_count; i++)
        if (e->geometry.access[i] == ACCESS_CONTIGUOUS)
            source_printf(s, " FETCH_NEAR(p%d + VECTOR_OFFSET(g, at, %d, vector));", i, i);
    source_printf(s, "\n");
}

static void write_reduce(source *s, const void *variant)
{
    const reduce_variant *v = variant;
    const expression_variant *e = &v->expression;
    clarion_dtype term = e->nodes[e->yields[0]].dtype;
    clarion_dtype type = accumulator_dtype(v->op, term);
    bool uses_kahan = v->op == CLARION_OP_REDUCE_SUM && !dtype_in(type, DTYPES_BITS);
    expression_write(s, e);

    source_include_op(s, op_name_of(v->op), type);
    source_include_op(s, "where", type);
    if (finds_position(v->op))
        write_rank(s, v->op, term);
    if (uses_kahan)
        source_include(s, "math/kahan.cl", type);
    source_define(s, "REDUCE_OP", "FN(op_%s)", op_name_of(v->op));
    source_define(s, "IDENTITY", "%s", identity_of(v->op, type));
    source_define_int(s, "IS_COMPLEX", dtype_in(type, DTYPES_COMPLEX));
    source_define_int(s, "USES_KAHAN", uses_kahan);
    source_define_int(s, "FINDS_POSITION", finds_position(v->op));
    source_define_int(s, "HAS_POSITIONS", e->yield_count == 2);
    source_define_int(s, "INNER_AXIS", v->is_inner);
    source_define_int(s, "JOINS_SPLITS", v->joins_splits);

    size_t result = e->geometry.operand_count - 1;
    if (v->stores_value) {
        source_define_int(s, "VALUE", 1);
        storage_bind(s, "VALUE", e->geometry.dtypes[result], e->geometry.access[result]);
    }
    if (finds_position(v->op)) {
        source_define_int(s, "POSITION", 1);
        storage_bind(s, "POSITION", CLARION_I64, ACCESS_STRIDED);
    }
    bool is_cpu = s->queue->schedule == SCHEDULE_CPU;
    if (is_cpu) {
        source_define_int(s, "READS_STREAMS", v->reads_streams);
        source_define_int(s, "TILE", longest_tile(v->reads_streams));
        write_fetch(s, e);
    }
    source_include(s, is_cpu ? "ops/reduce/cpu.cl" : "ops/reduce/gpu.cl", type);
}

const kernel_recipe reduce_recipe = {"reduce", write_reduce};
