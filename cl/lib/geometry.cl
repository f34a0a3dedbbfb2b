/*
 * The shape and strides of a kernel's OPERANDS, as a nest of loops with loop 0 innermost. Vectors
 * run along loop 0, and LANE_STRIDE(g, operand) is the stride between their lanes. geometry_pack()
 * in src/opencl/launch/geometry.c fills it in.
 *
 * Every subscript into it is a constant once the loops here are unrolled. That lets a GPU read it
 * straight from the kernel's arguments, without a copy in private memory.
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
 * Add the offsets of `position`, a flat index into the loops from `first` (at least 1) to below
 * `end`. Those two are int, like k: see MISCOMPARES_WIDENED_INT.
 */
INLINE cursor cursor_advance(const geometry *g, cursor at, index_t position, int first, int end)
{
    UNROLL
    for (int k = 1; k < LOOPS; k++) {
        if (k >= first && k < end) {
            index_t outer = k + 1 < end ? position / g->sizes[k] : 0;
            index_t index = position - outer * g->sizes[k];
            position = outer;
            UNROLL
            for (int i = 0; i < OPERANDS; i++)
                at.of[i] += index * STRIDE(g, k, i);
        }
    }
    return at;
}

/* A row is the elements of loop 0. Its last vector may be partial. */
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
