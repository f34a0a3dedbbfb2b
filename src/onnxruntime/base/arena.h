/* Many small allocations that end together. */
#ifndef ONNXRUNTIME_BASE_ARENA_H
#define ONNXRUNTIME_BASE_ARENA_H

#include <stddef.h>

/* Empty when zeroed. */
typedef struct arena {
    struct arena_block *newest;
} arena;

/* Zeroed memory for `count` items, even if that is 0. NULL only if memory ran out. */
void *arena_allocate(arena *a, size_t count, size_t size);

#define ARENA_NEW(a, type, count) ((type *)arena_allocate((a), (count), sizeof(type)))

char *arena_copy_text(arena *a, const char *text);

void arena_clear(arena *a);

#endif
