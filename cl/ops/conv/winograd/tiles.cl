/*
 * Convolution by Winograd's method, for channels last in the cpu schedule: what input_cpu.cl and
 * multiply_cpu.cl share. A is the image, and B a packed weight.
 *
 * The result is cut into tiles, whose outputs are a dilation apart: squares if IS_SQUARE, and
 * otherwise lines along x. The window is cut into segments of a few taps, the last filled up with
 * zeros. A position is one pair of points (y, x). Each position has a GEMM of its own, whose M is
 * the tiles, N the output channels, and K the segments times the input channels.
 */
#include "lib/prefetch.cl"
#include "lib/tasks.cl"
#include "ops/conv/winograd/transforms.cl"

#define POINTS_Y (IS_SQUARE ? POINTS : 1)
#define POSITIONS (POINTS_Y * POINTS)

/* A tile's first output. */
typedef struct {
    index_t image;
    int y, x;
} tile_corner;

INLINE int first_output(const winograd_axis *a, index_t tile)
{
    index_t phase = split_off(&tile, a->dilation);
    return tile * a->tile_outputs * a->dilation + phase;
}

/* `tile` counts from the launch's first. */
INLINE tile_corner corner_of(const winograd_args *p, index_t tile)
{
    tile += p->first_tile;
    int x = first_output(&p->x, split_off(&tile, p->x.tiles));
    int y = first_output(&p->y, split_off(&tile, p->y.tiles));
    return (tile_corner){tile, y, x};
}

INLINE index_t input_coordinate(const winograd_axis *a, index_t output, index_t tap)
{
    return output * a->stride + tap * a->dilation - a->pad;
}

INLINE bool is_in_image(const winograd_axis *a, index_t coordinate)
{
    return (coordinate >= 0) & (coordinate < a->size);
}

/* How many pixels along x to prefetch ahead. A dilated tile's are too scattered for the hardware.
 */
INLINE index_t pixels_ahead(const winograd_args *p)
{
    return 2 * p->x.tile_outputs * p->x.dilation;
}

/* The transformed input is [block, chunk, position, tile, k], as multiply_cpu.cl reads it. */
INLINE index_t chunk_offset(const winograd_args *p, index_t block, index_t chunk)
{
    return (block * p->chunks + chunk) * POSITIONS * p->plane;
}
