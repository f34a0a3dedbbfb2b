#include "opencl/ops/transpose.h"

#include <string.h>

#include "opencl/launch/geometry.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"

#include "cl/ops/transpose_args.h"

enum { CPU_BLOCK_0 = 256, CPU_BLOCK_1 = 32, GPU_TILE = 32, LEAST_SIZE = 8 };

typedef struct transpose_variant {
    uint16_t block[2];
    geometry_variant geometry;
} transpose_variant;

static void write_transpose(source *s, const void *variant)
{
    const transpose_variant *v = variant;
    clarion_dtype dtype = v->geometry.dtypes[TARGET];
    bool in_registers = !dtype_in(dtype, DTYPES_COMPLEX);
    geometry_write(s, &v->geometry);
    source_define_int(s, "BLOCK_0", v->block[0]);
    source_define_int(s, "BLOCK_1", v->block[1]);
    source_define_int(s, "IN_REGISTERS", in_registers);
    storage_bind(s, "SOURCE", dtype, ACCESS_CONTIGUOUS);
    storage_bind(s, "TARGET", dtype, v->geometry.access[TARGET]);
    if (in_registers)
        source_include(s, "lib/storage/zip.cl", dtype);
    source_include(s, "ops/transpose.cl", dtype);
}

static const kernel_recipe recipe = {"transpose", write_transpose};

/* If the copy is a transpose worth tiling, make loop 1 the one where the source is contiguous. */
static bool arrange_loops(geometry *g)
{
    const loop *loops = g->nest.loops;
    if (loops[0].strides[TARGET] != 1 || abs_i64(loops[0].strides[SOURCE]) <= 1 ||
        loops[0].size < LEAST_SIZE)
        return false;
    for (size_t k = 1; k < g->nest.depth; k++) {
        if (loops[k].strides[SOURCE] == 1 && loops[k].size >= LEAST_SIZE) {
            geometry_move_loop(g, k, 1);
            return true;
        }
    }
    return false;
}

/* A tile takes at most half of the local memory, as in gpu_group_limit(). */
static uint16_t gpu_tile_size(const clarion_queue *queue, int64_t item_size)
{
    /* A line of a tile should fill a cache line. */
    int64_t side = item_size < 4 ? 2 * GPU_TILE : GPU_TILE;
    while (side > 1 && side * (side + 1) * item_size > queue->device->local_memory_bytes / 2)
        side /= 2;
    return (uint16_t)side;
}

static void choose_variant(transpose_variant *v, geometry *g, const clarion_queue *queue)
{
    /* A row of a tile is one vector register, so that the whole tile fits in registers. */
    enum { MOST_LANES = 16, FEWEST_LANES = 4 };
    int64_t item_size = dtype_size(g->views[TARGET]->dtype);
    int64_t lanes = floor_power_of_two(queue->device->native_vector_bytes / item_size);
    geometry_choose(g, queue, (int)max_i64(min_i64(lanes, MOST_LANES), FEWEST_LANES));

    memset(v, 0, sizeof *v);
    v->geometry = g->variant;
    if (queue->schedule == SCHEDULE_CPU) {
        v->block[0] = CPU_BLOCK_0;
        v->block[1] = CPU_BLOCK_1;
    } else {
        v->block[0] = v->block[1] = gpu_tile_size(queue, item_size);
        v->geometry.access[TARGET] = ACCESS_CONTIGUOUS;
    }
}

clarion_status copy_by_tiles(clarion_queue *queue, const clarion_view *to, const clarion_view *from,
                             clarion_message *error)
{
    geometry g = {.input_count = 1, .views = {from, to}};
    loop_nest_make(&g.nest, g.views, TRANSPOSE_OPERANDS, ALL_AXES, TARGET);
    if (!arrange_loops(&g))
        return CLARION_DECLINED;
    transpose_variant v;
    kernel *k;
    choose_variant(&v, &g, queue);
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    int bits = g.variant.index_bits;
    transpose_args indices = {.depth = (index_t)g.nest.depth};
    int64_t blocks = divide_up(g.nest.loops[0].size, v.block[0]) *
                     divide_up(g.nest.loops[1].size, v.block[1]) * loop_nest_count(&g.nest, 2);
    index_struct packed[2];
    kernel_arg args[5] = {ARG_BUFFER(from->buffer), ARG_BUFFER(to->buffer),
                          geometry_pack(&packed[0], &g), ARG_INDICES(&packed[1], bits, indices)};
    if (queue->schedule == SCHEDULE_CPU) {
        int64_t vectors = divide_up(view_count(to), blocks * g.variant.width);
        return tasks_launch(queue, k, args, 4, (task_grid){blocks, vectors, bits}, error);
    }
    int64_t group_size = gpu_group_size(queue, k, 0);
    double cost = vectors_cost(divide_up((int64_t)v.block[0] * v.block[1], group_size), 1, 2);
    return kernel_launch(queue, k, args, 4, (launch_grid){blocks, group_size, cost}, error);
}
