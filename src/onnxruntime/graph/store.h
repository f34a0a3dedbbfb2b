/*
 * A session's constants on its devices: one copy of each, in each layout that a plan needs.
 *
 * They are keyed by a hash of their contents. Names are not unique: sibling subgraphs may give one
 * name to different values, and a session may override a value. It is not thread-safe.
 */
#ifndef ONNXRUNTIME_GRAPH_STORE_H
#define ONNXRUNTIME_GRAPH_STORE_H

#include "onnxruntime/base/arena.h"
#include "onnxruntime/base/digest.h"
#include "onnxruntime/base/failure.h"

/* Empty when zeroed, and again when all of its leases have ended. */
typedef struct weight_store {
    void *root; /* Of a tree of tsearch(). */
} weight_store;

/* Both are NULL in a new entry. Its first user fills in what it needs, and the store owns that. */
typedef struct stored {
    clarion_tensor *tensor;
    clarion_packed_weight *packed;
} stored;

/* The entries that one plan uses. Start with `store` set and the rest zeroed. */
typedef struct store_lease {
    weight_store *store;
    struct leased_entry *entries;
    arena arena;
} store_lease;

/* Find or add the entry for `key`, which must cover both the elements and their layout. */
clarion_status store_find(store_lease *lease, digest key, stored **found);

/* Release the entries that no other lease has. A zeroed lease is allowed. */
void store_lease_end(store_lease *lease);

#endif
