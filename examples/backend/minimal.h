/*
 * The least that a backend can be: host memory, no queueing, and only the primitives, an element
 * at a time. libclarion runs every other op on it by that op's rule. See docs/backends.md.
 *
 *   cc -shared -fPIC -fvisibility=hidden $(pkg-config --cflags clarion) *.c -lm \
 *      -o clarion-minimal.so
 *   CLARION_BACKEND_PATH=$PWD clarion selftest --device minimal
 */
#ifndef MINIMAL_H
#define MINIMAL_H

#include <stdatomic.h>

#include <clarion/backend.h>

struct clarion_queue {
    atomic_int deferred; /* The first error since the last wait, or CLARION_OK. */
};

struct clarion_buffer {
    char *data;
    clarion_release_fn release;
    void *user;
};

/* An element: `integer` for bool and the integers, `real` for the floats. */
typedef struct number {
    int64_t integer;
    double real;
} number;

/* backend.c */
void queue_defer(clarion_queue *queue, clarion_status status);

/* elements.c. A position counts a view's elements in row-major order. */
bool is_float(clarion_dtype dtype);
int64_t item_size(clarion_dtype dtype);
int64_t element_count(const clarion_view *view);
char *element_at(const clarion_view *view, int64_t position);
number load(clarion_dtype dtype, const void *element);
void store(clarion_dtype dtype, void *element, number value);
number convert(number value, clarion_dtype from, clarion_dtype to);

/* operators.c. Apply a primitive to operands of `dtype`. False if the op is no such thing. */
bool apply(clarion_queue *queue, const clarion_node *node, clarion_dtype dtype,
           const number *operands, number *result);

/* math_table.c */
extern const clarion_math_table math_table;

#endif
