#include "opencl/launch/storage.h"

#include "opencl/runtime/queue.h"

clarion_dtype storage_type(clarion_dtype dtype)
{
    if (dtype == CLARION_BOOL)
        return CLARION_U8;
    return dtype_in(dtype, DTYPES_HALF) ? CLARION_I16 : dtype;
}

const char *storage_element_name(clarion_dtype dtype)
{
    static const char *const names[] = {
        [CLARION_U8] = "uchar",   [CLARION_I8] = "char",      [CLARION_I16] = "short",
        [CLARION_I32] = "int",    [CLARION_I64] = "long",     [CLARION_F32] = "float",
        [CLARION_F64] = "double", [CLARION_C64] = "pair_c64", [CLARION_C128] = "pair_c128",
    };
    return names[storage_type(dtype)];
}

short_text storage_function_suffix(clarion_dtype dtype, access_kind access)
{
    static const char *const names[] = {"strided", "broadcast", "contiguous",
                                        "aligned", "streamed",  "any"};
    short_text suffix;
    snprintf(suffix.text, sizeof suffix.text, "%s_%s", names[access],
             dtype_name(storage_type(dtype)));
    return suffix;
}

void storage_include(source *s, clarion_dtype dtype)
{
    bool is_complex = dtype_in(dtype, DTYPES_COMPLEX);
    source_include(s, is_complex ? "lib/storage/complex.cl" : "lib/storage/access.cl",
                   storage_type(dtype));
}

void storage_bind(source *s, const char *name, clarion_dtype dtype, access_kind access)
{
    bool is_half = dtype_in(dtype, DTYPES_HALF);
    const char *format = is_half ? dtype_name(dtype) : "";
    short_text suffix = storage_function_suffix(dtype, access);
    storage_include(s, dtype);
    if (is_half)
        source_include(s, "lib/half.cl", CLARION_DTYPE_NONE);

    source_printf(s, "typedef %s %s_t;\n", storage_element_name(dtype), name);
    source_printf(s, "#define LOAD_%s(p, stride, lanes) %s%s(load_%s(p, stride, lanes))\n", name,
                  is_half ? "widen_" : "", format, suffix.text);
    source_printf(s, "#define STORE_%s(p, stride, lanes, x) store_%s(p, stride, lanes, %s%s(x))\n",
                  name, suffix.text, is_half ? "narrow_" : "", format);
}

void storage_bind_stored(source *s, const char *name, clarion_dtype dtype)
{
    source_printf(s, "typedef %s_vector %s_vector;\n", dtype_name(storage_type(dtype)), name);
    if (dtype_in(dtype, DTYPES_HALF))
        source_printf(s, "#define WIDEN_%s(stored) widen_%s(stored)\n", name, dtype_name(dtype));
    else
        source_printf(s, "#define WIDEN_%s(stored) (stored)\n", name);
}

int choose_width(const clarion_queue *queue, int64_t narrowest, int64_t widest)
{
    enum { GPU_ACCESS_BYTES = 16, GPU_VALUE_BYTES = 64, FEWEST = 2, MOST = 16 };
    /* On a CPU, two registers for a value keep two chains of dependent instructions in flight. */
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t preset =
        is_cpu ? max_i64(2 * queue->device->native_vector_bytes, 32) : GPU_ACCESS_BYTES;
    int64_t bytes = knob_or(&queue->knobs, KNOB_VECTOR_BYTES, preset);
    int64_t width = is_cpu ? bytes / widest : min_i64(bytes / narrowest, GPU_VALUE_BYTES / widest);
    int64_t most = is_cpu ? MOST : queue->profile->max_lanes;
    return (int)max_i64(min_i64(floor_power_of_two(width), most), FEWEST);
}

bool prefers_streaming(const clarion_queue *queue, int64_t bytes)
{
    int64_t cache_bytes = queue->device->cache_bytes;
    return queue->schedule == SCHEDULE_CPU && cache_bytes > 0 && bytes > cache_bytes;
}
