/* Copying ONNX Runtime's graphs. */
#ifndef ONNXRUNTIME_GRAPH_IMPORT_H
#define ONNXRUNTIME_GRAPH_IMPORT_H

#include "onnxruntime/base/ort.h"
#include "onnxruntime/graph/graph.h"

/* A graph, and its links to ONNX Runtime's graph, which are valid only while that one is. */
typedef struct importer {
    graph *graph;
    arena scratch;
    const OrtNode **sources; /* Of the graph's nodes, in order. */
    value **by_name;         /* A hash table. */
    size_t table_size;
} importer;

/* Fill the empty graph `g`. Whatever the outcome, clear both `im` and `g` afterwards. */
clarion_status import_graph(importer *im, const OrtGraph *source, graph *g);

void import_clear(importer *im);

/*
 * Fill the empty graph `g` from a partition, with the inputs and outputs of `fused`, the node that
 * stands for it. Whatever the outcome, clear `g` afterwards.
 */
clarion_status import_partition(const OrtGraph *source, const OrtNode *fused, graph *g);

#endif
