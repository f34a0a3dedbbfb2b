/* Loops over a kernel's operands: the host's side of cl/lib/geometry.cl. */
#ifndef OPENCL_LAUNCH_GEOMETRY_H
#define OPENCL_LAUNCH_GEOMETRY_H

#include "opencl/launch/args.h"
#include "opencl/launch/storage.h"

/* The part of a kernel's variant that its geometry decides. */
typedef struct geometry_variant {
    uint8_t width;
    uint8_t index_bits;
    uint8_t loops;
    uint8_t operand_count;
    uint8_t dtypes[MAX_LOOP_OPERANDS];
    uint8_t access[MAX_LOOP_OPERANDS];
} geometry_variant;

typedef struct geometry {
    size_t input_count; /* The views after these are written. */
    const clarion_view *views[MAX_LOOP_OPERANDS];
    loop_nest nest;
    geometry_variant variant;
} geometry;

/* Make loops[from] loops[to], and shift those between. */
void geometry_move_loop(geometry *g, size_t from, size_t to);

/* Choose the variant. The views and the loops are set, and vectors run along loop 0. */
void geometry_choose(geometry *g, const clarion_queue *queue, int width);

/* The fewest index bits that reach all of each view, for a kernel that strays from its loops. */
uint8_t geometry_bits_for_views(const geometry *g);

static inline int64_t geometry_vectors_per_row(const geometry *g)
{
    return divide_up(g->nest.loops[0].size, g->variant.width);
}

/* Start a source with the prelude, and cl/lib/geometry.cl. */
void geometry_write(source *s, const geometry_variant *variant);

/* The kernel's `geometry` argument, which points into `room`. */
kernel_arg geometry_pack(index_struct *room, const geometry *g);

/* The bytes of what geometry_pack() gives. */
int64_t geometry_packed_size(const geometry *g);

#endif
