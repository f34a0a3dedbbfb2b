/* The programs of cl/ops/attention/. */
#include "opencl/ops/attention/attention.h"

/* storage_bind(), and the two names that GATHER needs. An absent operand is bound as f32. */
static void bind(source *s, const char *name, clarion_dtype dtype, access_kind access)
{
    dtype = dtype ? dtype : CLARION_F32;
    storage_bind(s, name, dtype, access);
    source_printf(s, "typedef VECTOR(%s) %s_vector;\n", storage_element_name(dtype), name);
    if (dtype_in(dtype, DTYPES_HALF))
        source_printf(s, "#define WIDEN_%s widen_%s\n", name, dtype_name(dtype));
    else
        source_printf(s, "#define WIDEN_%s(x) CONVERT(float, x)\n", name);
}

static void define_stride(source *s, const char *macro, access_kind access)
{
    source_define(s, macro, "%s", access == ACCESS_STRIDED ? "(strides).element" : "1");
}

static void define_index_type(source *s, const char *name, clarion_dtype dtype)
{
    source_define(s, name, "%s", storage_element_name(dtype ? dtype : CLARION_I32));
}

/* For result.cl. */
static void write_result(source *s, const attention_variant *v)
{
    source_start(s, v->tiling.width, v->index_bits);
    source_define_int(s, "VALUE_SIZE", v->value_size);
    define_stride(s, "ROW_STRIDE(strides)", v->row_access);
    storage_bind(s, "Y", v->q_dtype, v->row_access);
}

/* For operands.cl. */
static void write_operands(source *s, const attention_variant *v)
{
    write_result(s, v);
    source_define_int(s, "KEY_SIZE", v->key_size);
    source_define_int(s, "PAIRS", v->pairs);
    source_define_int(s, "INTERLEAVED", v->is_interleaved);
    source_define_int(s, "HAS_LENGTHS", v->length_dtype != CLARION_DTYPE_NONE);
    source_define_int(s, "HAS_POSITIONS", v->position_dtype != CLARION_DTYPE_NONE);
    define_index_type(s, "length_t", v->length_dtype);
    define_index_type(s, "position_t", v->position_dtype);
    define_stride(s, "KV_STRIDE(strides)", v->kv_access);
    bind(s, "Q", v->q_dtype, v->row_access);
    bind(s, "TABLE", v->table_dtype, v->row_access);
    bind(s, "MASK", v->mask_dtype, ACCESS_STRIDED);
    storage_bind(s, "KV", v->kv_dtype, v->kv_access);
}

static void write_kernel(source *s, const void *variant)
{
    static const char *const files[2][2] = {
        [SCHEDULE_CPU] = {"ops/attention/tile_cpu.cl", "ops/attention/decode_cpu.cl"},
        [SCHEDULE_GPU] = {"ops/attention/tile_gpu.cl", "ops/attention/decode_gpu.cl"},
    };
    const attention_variant *v = variant;
    const attention_tiling *t = &v->tiling;
    write_operands(s, v);
    source_define_int(s, "HAS_SOFT_CAP", v->has_soft_cap);
    source_define_int(s, "HAS_MASK", v->mask_dtype != CLARION_DTYPE_NONE);
    source_define_int(s, "MASK_IS_BOOL", v->mask_dtype == CLARION_BOOL);
    source_define_int(s, "APPENDS", v->appends);
    source_define_int(s, "THREADS", t->threads);
    source_define_int(s, "TASK_ROWS", t->task_rows);
    source_define_int(s, "KEY_STEP", t->key_step);
    source_define_int(s, "SPAN", t->span);
    source_define_int(s, "KEY_CHUNK", t->key_chunk);
    source_define_int(s, "VALUE_CHUNK", t->value_chunk);
    source_define_int(s, "STAGE_VECTORS", t->stage_vectors);
    source_define_int(s, "HAS_SPARE_REGISTERS", has_spare_registers(s->queue));
    source_define_int(s, "HAS_FEW_REGISTERS", has_few_registers(s->queue));
    if (v->has_soft_cap)
        source_include_op(s, "tanh", CLARION_F32);
    source_include(s, files[s->queue->schedule][t->is_decode], CLARION_F32);
}

clarion_status attention_find_kernel(clarion_queue *queue, const attention_variant *v, kernel **k,
                                     clarion_message *error)
{
    static const kernel_recipe recipes[2][2] = {
        [SCHEDULE_CPU] = {{"attention_tile_cpu", write_kernel},
                          {"attention_decode_cpu", write_kernel}},
        [SCHEDULE_GPU] = {{"attention_tile_gpu", write_kernel},
                          {"attention_decode_gpu", write_kernel}},
    };
    return kernel_find(queue, &recipes[queue->schedule][v->tiling.is_decode], v, sizeof *v, k,
                       error);
}

static void write_append(source *s, const void *variant)
{
    const attention_variant *v = variant;
    write_operands(s, v);
    source_define_int(s, "ROW_TASKS", v->tiling.span);
    source_include(s, "ops/attention/append.cl", CLARION_F32);
}

clarion_status attention_find_append(clarion_queue *queue, const attention_variant *v,
                                     int64_t row_tasks, kernel **k, clarion_message *error)
{
    static const kernel_recipe recipe = {"attention_append", write_append};
    attention_variant own = *v;
    own.tiling = (attention_tiling){.width = v->tiling.width, .span = (uint16_t)row_tasks};
    own.mask_dtype = own.has_soft_cap = 0;
    return kernel_find(queue, &recipe, &own, sizeof own, k, error);
}

static void write_combine(source *s, const void *variant)
{
    const attention_variant *v = variant;
    write_result(s, v);
    source_define_int(s, "THREADS", v->tiling.threads);
    source_include(s, "ops/attention/combine.cl", CLARION_F32);
}

clarion_status attention_find_combine(clarion_queue *queue, const attention_variant *v,
                                      int64_t threads, kernel **k, clarion_message *error)
{
    static const kernel_recipe recipe = {"attention_combine", write_combine};
    attention_variant own = {
        .tiling = {.width = v->tiling.width, .threads = (uint16_t)threads},
        .value_size = v->value_size,
        .index_bits = v->index_bits,
        .q_dtype = v->q_dtype,
        .row_access = v->row_access,
    };
    return kernel_find(queue, &recipe, &own, sizeof own, k, error);
}
