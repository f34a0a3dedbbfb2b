/* Products in the gpu schedule: cl/ops/gemm/gpu.cl. */
#include "opencl/ops/gemm/kernel.h"

/* Unless they are tuned: a group makes 64 by 64 sums, or of f16 and bf16 128 by 128. */
enum { ITEM_ROWS = 8, MOST_ACROSS = 16 };

/* A group with fewer work-items across is for devices that allow no more. */
enum { FEW_ACROSS = 8, USUAL_DEPTH = 16 };

/* A group's shape follows from its work-items across, a power of two. */
typedef struct tiling {
    int64_t across, down, depth, item_vectors;
} tiling;

static tiling tiling_of(const product_variant *v)
{
    int64_t item_vectors = max_i64(v->item_rows / v->operands.width, 1);
    int64_t depth = max_i64(v->tile, v->tile >= FEW_ACROSS ? USUAL_DEPTH : v->operands.width);
    return (tiling){v->tile, max_i64(v->tile / item_vectors, 1), depth, item_vectors};
}

static int64_t tile_count(const product *p, const product_variant *v)
{
    tiling t = tiling_of(v);
    return divide_up(p->rows, t.down * t.item_vectors * v->operands.width) *
           divide_up(p->columns, t.across * v->operands.width) * product_batch_count(p);
}

static void write_tiles(source *s, const void *variant)
{
    const product_variant *v = variant;
    tiling t = tiling_of(v);
    product_write(s, v);
    source_define_int(s, "ACROSS", t.across);
    source_define_int(s, "DOWN", t.down);
    source_define_int(s, "TILE_DEPTH", t.depth);
    source_define_int(s, "ITEM_VECTORS", t.item_vectors);
    source_include(s, "ops/gemm/gpu.cl", operands_sum_type(&v->operands));
}

static const kernel_recipe recipe = {"multiply_tiles", write_tiles};

static bool device_takes(const clarion_queue *queue, const product_variant *v)
{
    tiling t = tiling_of(v);
    int64_t vectors = t.depth * (t.down * t.item_vectors + 1 + t.across + 1);
    int64_t bytes = vectors * v->operands.width * dtype_size(operands_sum_type(&v->operands));
    return t.across * t.down <= queue->device->max_group_size &&
           bytes <= queue->device->local_memory_bytes * 3 / 4;
}

/* The largest tile that leaves at most half the device idle, and that its compiled kernel allows.
 */
static clarion_status find_largest(clarion_queue *queue, const product *p, product_variant *v,
                                   kernel **k, clarion_message *error)
{
    v->item_rows = (uint8_t)knob_or(&queue->knobs, KNOB_TILE_ROWS, ITEM_ROWS);
    v->tile = (uint8_t)knob_or(&queue->knobs, KNOB_TILE_COLUMNS, MOST_ACROSS);
    while (v->tile > FEW_ACROSS && 2 * tile_count(p, v) < queue->device->info.compute_units)
        v->tile /= 2;
    for (; v->tile > 1; v->tile /= 2) {
        if (!device_takes(queue, v))
            continue;
        TRY(kernel_find(queue, &recipe, v, sizeof *v, k, error));
        if (tiling_of(v).across * tiling_of(v).down <= kernel_max_group_size(*k))
            return CLARION_OK;
    }
    return kernel_find(queue, &recipe, v, sizeof *v, k, error);
}

clarion_status product_run_tiles(clarion_queue *queue, const product *p, clarion_message *error)
{
    product_variant v = product_variant_of(queue, p);
    kernel *k;
    TRY(find_largest(queue, p, &v, &k, error));

    tiling t = tiling_of(&v);
    product_launch launch = {.groups = tile_count(p, &v), .group_size = t.across * t.down};
    return product_enqueue(queue, k, p, &v, &launch, error);
}
