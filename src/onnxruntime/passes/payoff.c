/*
 * A roofline model with round numbers. Nothing is timed, so a model gets the same partitions, and
 * so the same results, each time that it is loaded. docs/onnxruntime.md states the numbers.
 */
#include "onnxruntime/passes/payoff.h"

#include <math.h>

#include "onnxruntime/ops/operators.h"
#include "onnxruntime/ops/recurrent/cell.h"
#include "onnxruntime/passes/int8/borders.h"

/* Rates are for a microsecond, and the first two are the CPU provider's. */
static const double flop_rate = 100e3, memory_rate = 20e3, transfer_rate = 8e3;
static const double launch_time = 5, wait_time = 100;
/*
 * A long partition queues its later nodes while the device works. It is also where open sizes
 * grow furthest past their guess, as a vocoder's do. So only this many nodes pay for a launch.
 */
enum { MAX_CHARGED_NODES = 100 };
/* A device that is a CPU has the very cores that the CPU provider would use. */
static const double saved_by_cpu = 0.1, saved_by_gpu = 0.75;
/* Stands for a size that only a run can tell, other than a batch. */
static const double open_size = 32;

typedef struct tally {
    double elements;
    size_t reader;      /* 1 + the stage that was last charged for its upload. */
    bool is_read;       /* By any node. */
    bool is_downloaded; /* By a node outside its producer's partition. */
} tally;

/* An axis that wrapped below 0 is past the rank too. */
static double size_or(const value *v, size_t axis, double guess)
{
    bool is_known = v->has_rank && axis < v->shape.rank && v->shape.sizes[axis] >= 0;
    return is_known ? (double)v->shape.sizes[axis] : guess;
}

static double size_of(const value *v, size_t axis)
{
    bool is_batch = v->has_rank && v->shape.rank > 1 && axis == 0;
    return size_or(v, axis, is_batch ? 1 : open_size);
}

static bool is_recurrent(const node *n)
{
    return n->row->work == WORK_RECURRENT;
}

typedef struct sequences {
    double steps, batch;
} sequences;

/* A recurrent layer's input has its batch second, unless `layout` says otherwise. */
static sequences sequences_of(const node *n)
{
    const value *x = n->inputs[RNN_X];
    bool is_batch_first = attribute_int(n, "layout", 0);
    return (sequences){size_or(x, is_batch_first, open_size), size_or(x, !is_batch_first, 1)};
}

/* A value of unknown rank is taken to be as large as its producer's first input. */
static double count_elements(const value *v, const tally *tallies)
{
    if (!v->has_rank) {
        const value *source = v->producer ? node_input(v->producer, 0) : NULL;
        return fmax(source ? tallies[source->index].elements : 0, open_size);
    }
    double elements = 1;
    for (size_t axis = 0; axis < v->shape.rank; axis++)
        elements *= size_of(v, axis);
    return elements;
}

static double bytes_of(const value *v, const tally *tallies)
{
    return v && v->dtype ? tallies[v->index].elements * (double)dtype_size(v->dtype) : 0;
}

/* 0 for a node whose time follows its bytes. */
static double multiply_adds(const node *n, const tally *tallies)
{
    const value *x = node_input(n, 0), *y = n->outputs[0];
    bool has_scales = node_is(n, "QLinearConv") || node_is(n, "QLinearMatMul");
    const value *weight = node_input(n, has_scales ? 3 : 1);
    if (!x || !weight)
        return 0;
    double inputs = tallies[x->index].elements, outputs = tallies[y->index].elements;
    double weights = tallies[weight->index].elements;
    switch (n->row->work) {
    case WORK_BYTES:
    case WORK_VIEW:
        break;
    case WORK_GEMM:
        if (weight->has_rank && weight->shape.rank == 1)
            return inputs;
        return inputs * size_of(y, y->shape.rank - 1);
    case WORK_CONV:
        return outputs * weights / fmax(size_of(weight, 0), 1);
    case WORK_CONV_TRANSPOSE:
        return inputs * weights / fmax(size_of(weight, 0), 1);
    case WORK_ATTENTION:
        return 2 * outputs * size_of(y, y->shape.rank - 2);
    case WORK_RECURRENT:
        return sequences_of(n).steps * sequences_of(n).batch *
               (weights + tallies[n->inputs[RNN_R]->index].elements);
    }
    return 0;
}

/* Views, arithmetic on shapes, and weights that are packed at load time launch nothing. */
static bool is_free(const node *n, const tally *tallies)
{
    const value *y = n->outputs[0];
    return n->row->work == WORK_VIEW ||
           (y->dtype == CLARION_I64 && tallies[y->index].elements <= open_size) ||
           (node_is(n, "DequantizeLinear") && n->inputs[0]->is_constant);
}

/* An elementwise node joins a kernel of its partition, as an epilogue or in an expression. */
static bool is_fused(const node *n, const size_t *value_stages)
{
    for (size_t k = 0; n->row->formula && k < n->input_count; k++) {
        const value *v = n->inputs[k];
        if (v && v->producer && v->producer->row &&
            value_stages[v->index] == value_stages[n->outputs[0]->index])
            return true;
    }
    return false;
}

/* Each stage of a step is an expression and a product, which directions share in a batch of 1. */
static double count_step_launches(const node *n)
{
    if (!is_recurrent(n))
        return 0;
    sequences s = sequences_of(n);
    double products = s.batch > 1 ? (double)cell_direction_count(n) : 1;
    double stages = node_is(n, "GRU") && !attribute_int(n, "linear_before_reset", 0) ? 2 : 1;
    return s.steps * stages * (products + 1);
}

/* A node reads no more of a table than it writes, so only a product pays for its weights. */
static double time_on_cpu(const node *n, const tally *tallies)
{
    double products = multiply_adds(n, tallies), bytes = bytes_of(n->outputs[0], tallies);
    for (size_t k = 0; k < n->input_count; k++) {
        if (n->inputs[k] && (products > 0 || !n->inputs[k]->is_constant))
            bytes += bytes_of(n->inputs[k], tallies);
    }
    return fmax(2 * products / flop_rate, bytes / memory_rate);
}

static bool is_any_of(const node *n, const char *const *types)
{
    while (*types && !node_is(n, *types))
        types++;
    return *types != NULL;
}

#define IS_ANY_OF(n, ...) is_any_of(n, (const char *const[]){__VA_ARGS__, NULL})

/* The CPU provider's Bernoulli is a function that gives 1 with the chance 1 - p. */
static bool cpu_cannot_draw(const node *n)
{
    enum { NEWEST_ON_CPU = 21 }; /* As of ONNX Runtime 1.32. */
    return node_is(n, "Bernoulli") ||
           ((n->row->flags & OPERATOR_DRAWS) && n->version > NEWEST_ON_CPU);
}

/* The CPU provider takes `mean` for `none`, and refuses some reductions of f16 and bool. */
static bool cpu_cannot_scatter(const node *n)
{
    if (!IS_ANY_OF(n, "ScatterElements", "ScatterND") || (n->row->flags & OPERATOR_SELECTS))
        return false;
    return attribute_is(n, "reduction", "mean") ||
           dtype_in(n->outputs[0]->dtype, DTYPES_HALF | DTYPES_BOOL);
}

/* The CPU provider has nearly every operator for f32, and casts f16 to that. Others have gaps. */
static bool cpu_may_lack(const node *n)
{
    const clarion_dtype_set rare = CLARION_DTYPE_BIT(CLARION_BF16) |
                                   CLARION_DTYPE_BIT(CLARION_F64) | CLARION_DTYPE_BIT(CLARION_I16);
    const value *x = node_input(n, 0), *y = n->outputs[0];
    if (IS_ANY_OF(n, "GlobalLpPool", "Swish", "SwiGLU", "GeGLU", "Expm1", "Log1p"))
        return true;
    if (conversion_is_too_new(n) || cpu_cannot_draw(n) || cpu_cannot_scatter(n))
        return true;
    if (is_recurrent(n) && (attribute_int(n, "layout", 0) || !node_attribute(n, "hidden_size")))
        return true;
    if (node_is(n, "LRN") &&
        (!x->has_rank || x->shape.rank != 4 || attribute_int(n, "size", 0) % 2 == 0))
        return true;
    if (dtype_in(y->dtype, rare) || (x && dtype_in(x->dtype, rare)))
        return true;
    if (!x || dtype_in(x->dtype, DTYPES_FLOAT))
        return false;
    if (node_is(n, "Where"))
        return dtype_size(y->dtype) == 1;
    return IS_ANY_OF(n, "Relu", "PRelu", "MaxPool", "OneHot", "Trilu", "Resize") ||
           (dtype_in(x->dtype, DTYPES_INT) && dtype_size(x->dtype) == 1 &&
            !IS_ANY_OF(n, "Cast", "DequantizeLinear", "Gather", "Reshape", "Transpose",
                       "MatMulInteger", "QLinearMatMul", "QLinearConv"));
}

static void count_all_elements(const graph *g, tally *tallies)
{
    for (size_t i = 0; i < g->value_count; i++) {
        if (!g->values[i]->producer)
            tallies[i].elements = count_elements(g->values[i], tallies);
    }
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->output_count; k++) {
            if (n->outputs[k])
                tallies[n->outputs[k]->index].elements = count_elements(n->outputs[k], tallies);
        }
    }
}

/* Note which of a node's inputs cross a partition's boundary, and return the bytes to upload. */
static double read_inputs(const node *n, const size_t *value_stages, tally *tallies)
{
    size_t reader = n->row ? 1 + value_stages[n->outputs[0]->index] : 0;
    double bytes = 0;
    for (size_t k = 0; k < n->input_count; k++) {
        const value *v = n->inputs[k];
        if (!v || v->is_constant)
            continue;
        tally *t = &tallies[v->index];
        t->is_read = true;
        if (v->producer && v->producer->row && reader == 1 + value_stages[v->index])
            continue;
        t->is_downloaded = true;
        if (reader && t->reader != reader) {
            t->reader = reader;
            bytes += bytes_of(v, tallies);
        }
    }
    return bytes;
}

clarion_status estimate_payoffs(const graph *g, const size_t *value_stages,
                                const clarion_device_info *device, arena *scratch, payoff *payoffs)
{
    tally *tallies = ARENA_NEW(scratch, tally, g->value_count);
    if (!tallies)
        return OUT_OF_MEMORY();
    count_all_elements(g, tallies);

    bool is_cpu = device->kind == CLARION_DEVICE_CPU || device->kind == CLARION_DEVICE_REFERENCE;
    double saved = is_cpu ? saved_by_cpu : saved_by_gpu;
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        double uploaded = read_inputs(n, value_stages, tallies);
        if (!n->row)
            continue;
        payoff *p = &payoffs[value_stages[n->outputs[0]->index]];
        p->cost = fmax(p->cost, wait_time) + uploaded / transfer_rate;
        p->is_needed |= cpu_may_lack(n);
        if (is_free(n, tallies))
            continue;
        p->saving += saved * time_on_cpu(n, tallies);
        p->cost += count_step_launches(n) * launch_time;
        if (!is_fused(n, value_stages) && p->launching_nodes++ < MAX_CHARGED_NODES)
            p->cost += launch_time;
    }
    for (size_t i = 0; i < g->value_count; i++) {
        const value *v = g->values[i];
        if (v->producer && v->producer->row && (tallies[i].is_downloaded || !tallies[i].is_read))
            payoffs[value_stages[i]].cost += bytes_of(v, tallies) / transfer_rate;
    }
    return CLARION_OK;
}
