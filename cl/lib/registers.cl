/*
 * Vectors that a row group's thread keeps in registers, between the passes over them.
 * src/opencl/launch/registers.c chooses REGISTER_VECTORS.
 */

/* A forward op leaves `dy` unused. */
typedef struct {
    real_t x[REGISTER_VECTORS], dy[REGISTER_VECTORS];
} register_tile;

/* Slot i has the step `first` + i `stride` of a share. Only a constant slot can name a register. */
#define FOR_EACH_SLOT(slice)                                                                       \
    UNROLL                                                                                         \
    for (index_t slot = 0, index = (slice)->first; slot < REGISTER_VECTORS;                        \
         slot++, index += (slice)->stride)
