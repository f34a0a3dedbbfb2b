/*
 * The vectors that a thread keeps in registers between its passes over them.
 * src/opencl/launch/registers.c chooses REGISTER_VECTORS.
 */

/* A forward op leaves `dy` unused. */
typedef struct {
    real_t x[REGISTER_VECTORS], dy[REGISTER_VECTORS];
} register_tile;

/*
 * Loop over the slots, with `index` as the number of each one's vector. The loop is unrolled, since
 * an array stays in registers only if every subscript is a constant.
 */
#define FOR_EACH_SLOT(slice)                                                                       \
    UNROLL                                                                                         \
    for (index_t slot = 0, index = (slice)->first; slot < REGISTER_VECTORS;                        \
         slot++, index += (slice)->stride)
