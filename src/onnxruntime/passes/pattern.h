/*
 * Matching how a value is computed against text such as "Mul(x, s = Sigmoid(x))".
 *
 *   Type(a, b)  a node of that type whose first inputs match; those of Add and Mul in either order
 *   x           any value, which must be the same wherever that letter stands
 *   x = Type()  a node's output, which is also given a letter
 *   0.5         a constant of one element that is this number, as nearly as an exporter writes it
 */
#ifndef ONNXRUNTIME_PASSES_PATTERN_H
#define ONNXRUNTIME_PASSES_PATTERN_H

#include "onnxruntime/graph/graph.h"

typedef struct captures {
    value *by_letter['z' - 'a' + 1];
    size_t number_rank; /* The highest rank among the numbers, to which the result broadcasts. */
} captures;

bool pattern_match(const char *pattern, value *v, captures *found);

static inline value *captured(const captures *found, char letter)
{
    return found->by_letter[letter - 'a'];
}

#endif
