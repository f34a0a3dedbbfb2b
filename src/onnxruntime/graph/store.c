#include "onnxruntime/graph/store.h"

#include <search.h>
#include <stdlib.h>

typedef struct store_entry {
    digest key;
    size_t uses;
    stored contents;
} store_entry;

typedef struct leased_entry {
    struct leased_entry *next;
    store_entry *entry;
} leased_entry;

static int by_key(const void *a, const void *b)
{
    return digest_compare(&((const store_entry *)a)->key, &((const store_entry *)b)->key);
}

clarion_status store_find(store_lease *lease, digest key, stored **found)
{
    leased_entry *link = ARENA_NEW(&lease->arena, leased_entry, 1);
    store_entry *added = link ? malloc(sizeof *added) : NULL;
    if (!added)
        return OUT_OF_MEMORY();
    *added = (store_entry){.key = key};
    store_entry **slot = (store_entry **)tsearch(added, &lease->store->root, by_key);
    if (!slot || *slot != added)
        free(added);
    if (!slot)
        return OUT_OF_MEMORY();

    *link = (leased_entry){lease->entries, *slot};
    lease->entries = link;
    link->entry->uses++;
    *found = &link->entry->contents;
    return CLARION_OK;
}

void store_lease_end(store_lease *lease)
{
    for (; lease->entries; lease->entries = lease->entries->next) {
        store_entry *e = lease->entries->entry;
        if (--e->uses > 0)
            continue;
        tdelete(e, &lease->store->root, by_key);
        clarion_tensor_release(e->contents.tensor);
        clarion_packed_weight_release(e->contents.packed);
        free(e);
    }
    arena_clear(&lease->arena);
}
