#include "onnxruntime/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct arena_block {
    struct arena_block *older;
    max_align_t data[];
} arena_block;

void *arena_allocate(arena *a, size_t count, size_t size)
{
    if (count > (SIZE_MAX - sizeof(arena_block)) / size)
        return NULL;
    arena_block *block = calloc(1, sizeof *block + count * size);
    if (!block)
        return NULL;
    block->older = a->newest;
    a->newest = block;
    return block->data;
}

char *arena_copy_text(arena *a, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = ARENA_NEW(a, char, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void arena_clear(arena *a)
{
    while (a->newest) {
        arena_block *block = a->newest;
        a->newest = block->older;
        free(block);
    }
}
