/*
 * A node's stage is the largest number of times that a path to it leaves the provider. Our nodes of
 * one stage make a partition. No path between two of them passes through another provider's node,
 * since that would raise the stage. No grouping has fewer partitions, since a path needs a new one
 * each time that it comes back.
 */
#include "onnxruntime/passes/partition.h"

#include <string.h>

#include "onnxruntime/graph/import.h"
#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/int8/borders.h"
#include "onnxruntime/passes/payoff.h"

/* What a graph is partitioned for. */
typedef struct request {
    const clarion_device_info *device;
    const provider_settings *settings;
    const OrtLogger *logger;
    FILE *report;
    bool is_subgraph;
} request;

static void report_left(const request *r, const node *n, const char *cause, const char *reason)
{
    REPORT(r->report, "left", {"type", n->type}, {"name", n->name}, {"cause", cause},
           {"reason", reason});
}

static void leave(const request *r, node *n, const char *cause, const char *reason)
{
    n->row = NULL;
    ort_log(r->logger, ORT_LOGGING_LEVEL_INFO, "Clarion leaves %s '%s': %s", n->type, n->name,
            reason);
    report_left(r, n, cause, reason);
}

static clarion_status assign_rows(importer *im, const request *r)
{
    graph *g = im->graph;
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        clarion_message reason;
        if (!n->is_taken && !operator_assign(n, r->device->dtypes, &reason))
            leave(r, n, "unsupported", reason.text);
    }
    bool *is_at_border = ARENA_NEW(&im->scratch, bool, g->node_count);
    if (!is_at_border)
        return OUT_OF_MEMORY();
    TRY(find_conversions_at_borders(g, is_at_border));
    for (size_t i = 0; i < g->node_count; i++) {
        if (is_at_border[i])
            leave(r, g->nodes[i], "border", "it belongs with a node that is left");
    }
    return CLARION_OK;
}

/* A value's stage is its producer's. */
static size_t stage_of(const node *n, const size_t *value_stages)
{
    size_t stage = 0;
    for (size_t k = 0; k < n->input_count; k++) {
        const value *v = n->inputs[k];
        if (!v || !v->producer)
            continue;
        size_t reached = value_stages[v->index] + (v->producer->row && !n->row);
        stage = reached > stage ? reached : stage;
    }
    return stage;
}

/* Returns how many stages have nodes of ours. */
static size_t find_stages(const graph *g, size_t *value_stages)
{
    size_t count = 0;
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        size_t stage = stage_of(n, value_stages);
        for (size_t k = 0; k < n->output_count; k++) {
            if (n->outputs[k])
                value_stages[n->outputs[k]->index] = stage;
        }
        if (n->row && stage >= count)
            count = stage + 1;
    }
    return count;
}

/*
 * Move each DequantizeLinear on to the first stage that needs it. It then lies in the partition of
 * its MatMul or Conv, which takes the codes without expanding them.
 */
static void delay_weights(const graph *g, size_t *value_stages)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->input_count; k++) {
            value *v = n->inputs[k];
            if (!v || !node_is(v->producer, "DequantizeLinear") || !v->producer->row)
                continue;
            size_t needed =
                n->row ? value_stages[n->outputs[0]->index] : stage_of(v->producer, value_stages);
            if (v->uses++ == 0 || needed < value_stages[v->index])
                value_stages[v->index] = needed;
        }
    }
}

/* Whether each partition must pay for itself. A subgraph's parent always runs elsewhere. */
static bool weighs_partitions(const graph *g, const request *r)
{
    bool is_split = r->is_subgraph;
    for (size_t i = 0; i < g->node_count; i++)
        is_split |= !g->nodes[i]->row;
    return is_split && !r->settings->claims_all;
}

static bool is_member(const node *n, const size_t *value_stages, size_t stage)
{
    return n->row && value_stages[n->outputs[0]->index] == stage;
}

static void report_unprofitable(const request *r, const graph *g, const size_t *value_stages,
                                size_t stage)
{
    for (size_t i = 0; r->report && i < g->node_count; i++) {
        if (is_member(g->nodes[i], value_stages, stage))
            report_left(r, g->nodes[i], "payoff", "its partition would cost more than it saves");
    }
}

/* Returns how many there are. */
static size_t list_members(const importer *im, const size_t *value_stages, size_t stage,
                           const OrtNode **members, const node **first)
{
    size_t count = 0;
    for (size_t i = 0; i < im->graph->node_count; i++) {
        const node *n = im->graph->nodes[i];
        if (!is_member(n, value_stages, stage))
            continue;
        if (count == 0)
            *first = n;
        members[count++] = im->sources[i];
    }
    return count;
}

static clarion_status claim_stages(importer *im, const request *r, OrtEpGraphSupportInfo *claims)
{
    const graph *g = im->graph;
    size_t *value_stages = ARENA_NEW(&im->scratch, size_t, g->value_count);
    const OrtNode **members = ARENA_NEW(&im->scratch, const OrtNode *, g->node_count);
    payoff *payoffs = ARENA_NEW(&im->scratch, payoff, g->node_count);
    if (!value_stages || !members || !payoffs)
        return OUT_OF_MEMORY();

    size_t stage_count = find_stages(g, value_stages), claimed = 0, partitions = 0;
    delay_weights(g, value_stages);
    if (weighs_partitions(g, r))
        TRY(estimate_payoffs(g, value_stages, r->device, &im->scratch, payoffs));
    const OrtNodeFusionOptions options = {API_VERSION, .drop_constant_initializers =
                                                           r->settings->drops_initializers};
    for (size_t stage = 0; stage < stage_count; stage++) {
        const node *first = NULL;
        size_t count = list_members(im, value_stages, stage, members, &first);
        const payoff *p = &payoffs[stage];
        if (!first)
            continue;
        if (p->saving < p->cost && !p->is_needed) {
            ort_log(r->logger, ORT_LOGGING_LEVEL_INFO,
                    "Clarion leaves %s '%s': its partition, of %zu nodes, would save about %.0f us "
                    "and cost %.0f us in launches, transfers and a wait",
                    first->type, first->name, count, p->saving, p->cost);
            report_unprofitable(r, g, value_stages, stage);
            continue;
        }
        ORT_TRY(GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claims, members, count, &options));
        claimed += count;
        partitions++;
    }
    ort_log(r->logger, ORT_LOGGING_LEVEL_INFO, "Clarion claims %zu of %zu nodes; partitions: %zu",
            claimed, g->node_count, partitions);
    return CLARION_OK;
}

/* Why ONNX Runtime would reject the model if the body of such a node had a partition; or NULL. */
static const char *obstacle_to_subgraph(const char *parent_type)
{
    if (ort_version == 24)
        return "ONNX Runtime 1.24 gives the partitions of different graphs one name";
    if (strcmp(parent_type, "SequenceMap") == 0)
        return "ONNX Runtime inlines it after partitioning";
    return NULL;
}

clarion_status partition_graph(const OrtGraph *source, const clarion_device_info *device,
                               const provider_settings *settings, const OrtLogger *logger,
                               FILE *report, OrtEpGraphSupportInfo *claims)
{
    const OrtNode *parent;
    const char *parent_type = NULL;
    ORT_TRY(Graph_GetParentNode(source, &parent));
    if (parent)
        ORT_TRY(Node_GetOperatorType(parent, &parent_type));
    const char *obstacle = parent_type ? obstacle_to_subgraph(parent_type) : NULL;
    if (obstacle) {
        ort_log(logger, ORT_LOGGING_LEVEL_INFO, "Clarion leaves a subgraph of %s: %s", parent_type,
                obstacle);
        REPORT(report, "left_subgraph", {"type", parent_type}, {"reason", obstacle});
        return CLARION_OK;
    }

    graph g = {0};
    importer im;
    const request r = {device, settings, logger, report, parent != NULL};
    clarion_status status = import_graph(&im, source, &g);
    if (status == CLARION_OK)
        status = assign_rows(&im, &r);
    if (status == CLARION_OK)
        status = claim_stages(&im, &r, claims);
    import_clear(&im);
    graph_clear(&g);
    return status;
}
