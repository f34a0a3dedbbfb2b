/*
 * Where a kernel's OPERANDS lie: nested loops, with a stride in each for every operand.
 * Vectors run along loop 0, where LANE_STRIDE(g, operand) is the stride.
 * src/opencl/launch/geometry.c fills it in.
 *
 * All indices into it are constants once the loops here are unrolled, which is what lets a GPU
 * read it straight from the kernel's arguments.
 */

typedef struct {
    index_t sizes[LOOPS];
    index_t offsets[OPERANDS];
    index_t
        strides[LOOPS * OPERANDS]; /* Flat: Rusticl gets the size of an array of arrays wrong. */
} geometry;

#define STRIDE(g, loop, operand) ((g)->strides[(loop)*OPERANDS + (operand)])

/* An element's offset in each operand. */
typedef struct {
    index_t of[OPERANDS];
} cursor;

INLINE cursor cursor_origin(const geometry *g)
{
    cursor at;
    UNROLL
    for (int i = 0; i < OPERANDS; i++)
        at.of[i] = g->offsets[i];
    return at;
}

/*
 * Move on by `position` rounds of the loops from `first`, which is at least 1, up to `end`. These
 * are as wide as k: see MISCOMPARES_WIDENED_INT.
 */
INLINE cursor cursor_advance(const geometry *g, cursor at, index_t position, int first, int end)
{
    UNROLL
    for (int k = 1; k < LOOPS; k++) {
        if (k >= first && k < end) {
            index_t outer = k + 1 < end ? position / g->sizes[k] : 0;
            index_t round = position - outer * g->sizes[k];
            position = outer;
            UNROLL
            for (int i = 0; i < OPERANDS; i++)
                at.of[i] += round * STRIDE(g, k, i);
        }
    }
    return at;
}

/* A row is one run of loop 0. Its last vector may be partial. */
INLINE index_t vectors_per_row(const geometry *g)
{
    return (g->sizes[0] + WIDTH - 1) / WIDTH;
}

INLINE int lanes_of(const geometry *g, index_t vector)
{
    return least(g->sizes[0] - vector * WIDTH, WIDTH);
}

/* The offset of an operand's vector in the row at `at`. */
#define VECTOR_OFFSET(g, at, operand, vector)                                                      \
    ((at).of[operand] + (vector)*WIDTH * LANE_STRIDE(g, operand))
