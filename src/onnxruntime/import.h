/* Copying ONNX Runtime's graphs. */
#ifndef ONNXRUNTIME_IMPORT_H
#define ONNXRUNTIME_IMPORT_H

#include "onnxruntime/graph.h"
#include "onnxruntime/ort.h"

/* A graph, with what ties it to its source. That part lasts only as the source does. */
typedef struct import {
    graph *graph;
    arena scratch;
    const OrtNode **sources; /* Of the graph's nodes, in order. */
    value **by_name;         /* A hash table. */
    size_t table_size;
} import;

typedef struct value_list {
    size_t count;
    value **at;
} value_list;

/* Fill the empty graph `g`. Whatever the outcome, clear both `im` and `g` afterwards. */
clarion_status import_graph(import *im, const OrtGraph *source, graph *g);

/* Find the inputs and the outputs of the node that stands for the whole graph, in its order. */
clarion_status import_edges(import *im, const OrtNode *fused, value_list *inputs,
                            value_list *outputs);

void import_clear(import *im);

#endif
