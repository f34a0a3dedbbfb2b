#include "opencl/ops/quantized/weight.h"

#include "core/layout.h"
#include "opencl/launch/storage.h"

_Static_assert(PANEL == CLARION_QUANTIZED_PANEL, "the kernels' panels are the library's");

static int64_t offset_in_words(const clarion_view *view)
{
    return view->dtype ? view->offset * dtype_size(view->dtype) / (int64_t)sizeof(cl_int) : 0;
}

packed_weight packed_weight_of(const clarion_op_args *args)
{
    const clarion_quantized_args *params = args->params;
    const clarion_view *codes = &args->inputs[CLARION_QUANTIZED_CODES];
    const clarion_view *scales = &args->inputs[CLARION_QUANTIZED_SCALES];
    const clarion_view *zeros = &args->inputs[CLARION_QUANTIZED_ZERO_POINTS];
    return (packed_weight){
        .buffer = codes->buffer,
        .max_offset = view_count(codes) + 2 * view_count(scales),
        .variant = {(uint16_t)params->bits, (uint8_t)scales->dtype, (uint8_t)zeros->dtype},
        .args = {.words = codes->shape[1],
                 .blocks = scales->shape[1],
                 .block_shift = __builtin_ctzll((uint64_t)params->block),
                 .scales = offset_in_words(scales),
                 .zeros = offset_in_words(zeros)},
    };
}

void quantized_bind(source *s, quantized_variant v)
{
    bool has_zeros = v.zeros != CLARION_DTYPE_NONE;
    source_define_int(s, "BITS", v.bits);
    source_define_int(s, "HAS_ZEROS", has_zeros);
    source_define_int(s, "ZEROS_ARE_FLOATS", v.zeros == v.scales);
    storage_bind(s, "SCALES", v.scales, ACCESS_ALIGNED);
    storage_bind(s, "ZEROS", has_zeros ? v.zeros : CLARION_U8, ACCESS_ALIGNED);
    storage_bind_stored(s, "SCALES", v.scales);
}
