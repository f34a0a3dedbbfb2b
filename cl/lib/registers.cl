/*
 * The vectors that a thread keeps in registers between its passes over them.
 * src/opencl/launch/registers.c chooses REGISTER_VECTORS.
 */

/* A forward op leaves `dy` unused. */
typedef struct {
    real_t x[REGISTER_VECTORS], dy[REGISTER_VECTORS];
} register_tile;

/* An array stays in registers only if every subscript is a constant, so this loop is unrolled. */
#if REGISTER_VECTORS > 1
#define FOR_EACH_SLOT(slot) FOR_EACH_ELEMENT (slot, REGISTER_VECTORS)
#else
/* Mesa may leave a loop of one round rolled, so here the slot is a constant. */
#define FOR_EACH_SLOT(slot) ONLY_AT_ZERO(slot)
#endif

/* The number of the vector that a slot holds. */
#define SLOT_INDEX(slice, slot) ((slice)->first + (index_t)(slot) * (slice)->stride)
