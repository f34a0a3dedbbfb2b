/*
 * What every layer of a model would derive from the same inputs, such as a bias from a mask. A run
 * keeps the last few such tensors, so that only the first layer computes them.
 */
#ifndef ONNXRUNTIME_OPS_MEMO_H
#define ONNXRUNTIME_OPS_MEMO_H

#include "onnxruntime/ops/context.h"

/* Everything that a tensor depends on. Unused members are zero. */
typedef struct memo_key {
    const char *formula; /* Or any other name for the way in which it is made. */
    const value *from[2];
    double numbers[6];
} memo_key;

enum { MEMO_ENTRIES = 8 };

/* Empty when zeroed. */
typedef struct memo {
    struct memo_entry {
        memo_key key;
        const clarion_device *device;
        clarion_tensor *tensor;
    } entries[MEMO_ENTRIES];
    size_t oldest;
} memo;

void memo_clear(memo *m);

/* The tensor that was remembered under this key, or NULL. */
clarion_tensor *ctx_recall(op_context *ctx, const memo_key *key);

/* Returns `tensor`, which nothing may write afterwards. */
clarion_tensor *ctx_remember(op_context *ctx, const memo_key *key, clarion_tensor *tensor);

#endif
