/* Telling weights apart by their contents. */
#ifndef ONNXRUNTIME_BASE_DIGEST_H
#define ONNXRUNTIME_BASE_DIGEST_H

#include <stddef.h>
#include <stdint.h>

/*
 * A hash of a sequence of byte strings; empty when zeroed. Two sequences have the same one with a
 * chance of at most about 2^-64. It is not cryptographic, and is never stored.
 */
typedef struct digest {
    uint64_t words[4];
} digest;

void digest_add(digest *d, const void *data, size_t size);

/* Orders digests, as memcmp() does. */
int digest_compare(const digest *a, const digest *b);

#endif
