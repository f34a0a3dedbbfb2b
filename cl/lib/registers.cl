/*
 * Vectors that a row group's thread keeps in registers, between the passes over them.
 * src/opencl/launch/registers.c chooses KEPT.
 */

/* A forward op leaves `dy` unused. */
typedef struct {
    real_t x[KEPT], dy[KEPT];
} register_tile;

/* Slot i has the step `first` + i `stride` of a share. Only a constant slot can name a register. */
#define FOR_EACH_SLOT(share)                                                                       \
    UNROLL                                                                                         \
    for (index_t slot = 0, step = (share)->first; slot < KEPT; slot++, step += (share)->stride)
