/* The activation table. None of it is primitive. */
#ifndef CLARION_BACKEND_ACTIVATION_H
#define CLARION_BACKEND_ACTIVATION_H

#include <clarion/backend/base.h>

CLARION_BEGIN_DECLS

/** One elementwise activation or gradient. All views have one shape and dtype. May be in place. */
typedef struct clarion_activation_args {
    size_t size;
    clarion_op op;
    uint32_t flag;              /**< The op's BOOL attribute; 0 if it has none. */
    const clarion_view *inputs; /**< As many as the op has. */
    const double *attributes;   /**< Its FLOAT attributes, in order. */
    const clarion_view *output;
} clarion_activation_args;

/** One op of <clarion/softmax.h>. All views have one shape and dtype. May be in place. */
typedef struct clarion_softmax_args {
    size_t size;
    clarion_op op;
    uint32_t axis;                /**< The rank is at least 1. */
    const clarion_view *input;    /**< x, or for a backward op y. */
    const clarion_view *gradient; /**< dy for a backward op, else NULL. */
    const clarion_view *output;
} clarion_softmax_args;

typedef struct clarion_activation_table {
    size_t size;
    clarion_status (*elementwise)(clarion_queue *queue, const clarion_activation_args *args,
                                  clarion_message *error);
    clarion_status (*softmax)(clarion_queue *queue, const clarion_softmax_args *args,
                              clarion_message *error);
} clarion_activation_table;

CLARION_END_DECLS

#endif
