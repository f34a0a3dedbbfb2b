#include "opencl/launch/geometry.h"

#include "opencl/runtime/queue.h"

/* Nearly every call fits the first. Each loop costs a GPU registers, and room for arguments. */
enum { FEW_LOOPS = 4 };

/* Under this, sums of a few indices and the padding of a launch still fit in 32 bits. */
#define NARROW_INDEX_LIMIT ((int64_t)1 << 29)

void geometry_move_loop(geometry *g, size_t from, size_t to)
{
    loop *loops = g->nest.loops;
    if (from == to)
        return;
    loop moved = loops[from];
    for (; from > to; from--)
        loops[from] = loops[from - 1];
    for (; from < to; from++)
        loops[from] = loops[from + 1];
    loops[to] = moved;
}

static access_kind plain_access(const geometry *g, size_t operand)
{
    int64_t stride = g->nest.loops[0].strides[operand];
    if (stride == 1)
        return ACCESS_CONTIGUOUS;
    return stride == 0 && operand < g->input_count ? ACCESS_BROADCAST : ACCESS_STRIDED;
}

static bool is_aligned(const geometry *g, size_t operand)
{
    const clarion_view *view = g->views[operand];
    int64_t width = g->variant.width;
    int64_t starts = view->offset;
    for (size_t k = 1; k < g->nest.depth; k++)
        starts |= g->nest.loops[k].strides[operand];
    return g->variant.access[operand] == ACCESS_CONTIGUOUS && (starts & (width - 1)) == 0 &&
           view->buffer->alignment >= width * dtype_size(dtype_part(view->dtype));
}

/* How many elements apart the operand's first and last are. */
static int64_t span_of(const geometry *g, size_t operand)
{
    int64_t span = 0;
    for (size_t k = 0; k < g->nest.depth; k++)
        span += (g->nest.loops[k].size - 1) * abs_i64(g->nest.loops[k].strides[operand]);
    return span;
}

static int64_t bytes_touched(const geometry *g, size_t operand)
{
    return min_i64(span_of(g, operand) + 1, loop_nest_count(&g->nest, 0)) *
           dtype_size(g->views[operand]->dtype);
}

static bool is_also_read(const geometry *g, size_t output)
{
    for (size_t i = 0; i < g->input_count; i++)
        if (g->views[i]->buffer == g->views[output]->buffer)
            return true;
    return false;
}

/* Non-temporal stores, for an output that is at least 1/32 of the traffic and is not also read. */
static void choose_streaming(geometry *g, const clarion_queue *queue)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < g->nest.operand_count; i++)
        bytes += bytes_touched(g, i);
    if (!prefers_streaming(queue, bytes))
        return;
    for (size_t i = g->input_count; i < g->nest.operand_count; i++)
        if (is_aligned(g, i) && !is_also_read(g, i) && bytes_touched(g, i) >= bytes / 32 &&
            !dtype_in(g->views[i]->dtype, DTYPES_COMPLEX))
            g->variant.access[i] = ACCESS_STREAMED;
}

/* Either all contiguous operands count as aligned or none does, which keeps the programs few. */
static void choose_alignment(geometry *g)
{
    for (size_t i = 0; i < g->nest.operand_count; i++)
        if (g->variant.access[i] == ACCESS_CONTIGUOUS && !is_aligned(g, i))
            return;
    for (size_t i = 0; i < g->nest.operand_count; i++)
        if (g->variant.access[i] == ACCESS_CONTIGUOUS)
            g->variant.access[i] = ACCESS_ALIGNED;
}

static bool fits_narrow_indices(const geometry *g)
{
    bool fits = loop_nest_count(&g->nest, 0) < NARROW_INDEX_LIMIT;
    for (size_t i = 0; i < g->nest.operand_count && fits; i++)
        fits = g->views[i]->offset + span_of(g, i) < NARROW_INDEX_LIMIT;
    return fits;
}

uint8_t geometry_bits_for_views(const geometry *g)
{
    for (size_t i = 0; i < g->nest.operand_count; i++) {
        layout l = layout_of_view(g->views[i]);
        extent e;
        if (!layout_extent(&l, &e) || e.first + e.count > NARROW_INDEX_LIMIT)
            return 64;
    }
    return 32;
}

void geometry_choose(geometry *g, const clarion_queue *queue, int width)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    g->variant = (geometry_variant){
        .width = (uint8_t)width,
        .index_bits = !is_cpu && fits_narrow_indices(g) ? 32 : 64,
        .loops = g->nest.depth <= FEW_LOOPS ? FEW_LOOPS : MAX_RANK,
        .operand_count = (uint8_t)g->nest.operand_count,
    };
    for (size_t i = 0; i < g->nest.operand_count; i++) {
        g->variant.dtypes[i] = (uint8_t)g->views[i]->dtype;
        g->variant.access[i] = (uint8_t)plain_access(g, i);
    }
    if (is_cpu)
        choose_streaming(g, queue);
    else
        choose_alignment(g);
}

void geometry_write(source *s, const geometry_variant *variant)
{
    source_start(s, variant->width, variant->index_bits);
    source_define_int(s, "LOOPS", variant->loops);
    source_define_int(s, "OPERANDS", variant->operand_count);

    /* Where the access says what the stride along a vector is, the compiler should know too. */
    source_printf(s, "#define LANE_STRIDE(g, operand) (");
    for (int i = 0; i < variant->operand_count; i++)
        if (variant->access[i] != ACCESS_STRIDED && variant->access[i] != ACCESS_ANY)
            source_printf(s, "(operand) == %d ? %d : ", i, variant->access[i] != ACCESS_BROADCAST);
    source_printf(s, "STRIDE(g, 0, operand))\n");
    source_include(s, "lib/geometry.cl", CLARION_DTYPE_NONE);
}

int64_t geometry_packed_size(const geometry *g)
{
    int64_t loops = g->variant.loops;
    return (loops + (loops + 1) * g->variant.operand_count) * g->variant.index_bits / 8;
}

kernel_arg geometry_pack(index_struct *room, const geometry *g)
{
    const loop_nest *nest = &g->nest;
    int bits = g->variant.index_bits;
    size_t position = 0;
    for (size_t k = 0; k < g->variant.loops; k++)
        index_struct_set(room, bits, position++, k < nest->depth ? nest->loops[k].size : 1);
    for (size_t i = 0; i < nest->operand_count; i++)
        index_struct_set(room, bits, position++, g->views[i]->offset);
    for (size_t k = 0; k < g->variant.loops; k++)
        for (size_t i = 0; i < nest->operand_count; i++)
            index_struct_set(room, bits, position++,
                             k < nest->depth ? nest->loops[k].strides[i] : 0);
    return (kernel_arg){(size_t)geometry_packed_size(g), room};
}
