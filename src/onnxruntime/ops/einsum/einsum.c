/*
 * Einsum. Each operand is first summed over the labels that nothing else has. Then pairs are
 * contracted as batched matmuls, the one that frees the most memory first.
 */
#include "onnxruntime/ops/einsum/operand.h"

/* Pairs are sought among this many operands, so that planning is not cubic in their number. */
enum { MAX_CANDIDATES = 32 };

typedef struct network {
    equation equation;
    operand *operands;
    size_t count;
    size_t uses[LABEL_COUNT]; /* By the operands and the output. */
} network;

static void count_uses(network *n, label_set labels, bool adds)
{
    for (; labels; labels &= labels - 1)
        n->uses[__builtin_ctzll(labels)] += adds ? 1 : (size_t)-1;
}

/* Those of `labels` that are used more than `times`. */
static label_set used_beyond(const network *n, label_set labels, size_t times)
{
    label_set found = 0;
    for (; labels; labels &= labels - 1) {
        int label = __builtin_ctzll(labels);
        found |= n->uses[label] > times ? label_bit(label) : 0;
    }
    return found;
}

static label_set labels_of_product(const network *n, const operand *a, const operand *b)
{
    return (a->labels ^ b->labels) | used_beyond(n, a->labels & b->labels, 2);
}

static double element_count(const network *n, label_set labels)
{
    double count = 1;
    for (; labels; labels &= labels - 1)
        count *= (double)n->equation.sizes[__builtin_ctzll(labels)];
    return count;
}

/* Sums of integers come as i64. */
static clarion_tensor *like(op_context *ctx, clarion_tensor *sums, const operand *x)
{
    return ctx->status ? NULL : ctx_cast(ctx, sums, clarion_tensor_dtype(x->base));
}

static operand sum_over(op_context *ctx, const equation *e, const operand *x, label_set summed)
{
    label_group all = operand_order(x, x->labels), groups[MAX_RANK];
    int64_t axes[MAX_RANK];
    size_t axis_count = 0;
    for (size_t d = 0; d < all.count; d++) {
        groups[d] = (label_group){1, {all.labels[d]}};
        if (summed & label_bit(all.labels[d]))
            axes[axis_count++] = (int64_t)d;
    }
    clarion_tensor *terms = operand_as_groups(ctx, e, x, groups, all.count);
    for (size_t k = 0; k < axis_count; k++)
        groups[axes[k]].count = 0;
    clarion_tensor *sums = CALL(ctx, clarion_reduce_sum, terms, axes, axis_count, true);
    return operand_of_groups(e, like(ctx, sums, x), groups);
}

/* a[batch, m, k] times b[batch, k, n], where the product keeps these labels. */
static operand contract(op_context *ctx, const network *net, const operand *a, const operand *b,
                        label_set kept)
{
    const equation *e = &net->equation;
    label_set shared = a->labels & b->labels;
    /* If the two disagree on an order, it is the smaller that gets copied. */
    const operand *larger = element_count(net, a->labels) < element_count(net, b->labels) ? b : a;
    label_group batch = operand_order(larger, shared & kept);
    label_group k = operand_order(larger, shared & ~kept);
    label_group m = operand_order(a, a->labels & ~shared);
    label_group n = operand_order(b, b->labels & ~shared);
    clarion_tensor *left = operand_as_groups(ctx, e, a, (label_group[]){batch, m, k}, 3);
    clarion_tensor *right = operand_as_groups(ctx, e, b, (label_group[]){batch, k, n}, 3);

    clarion_tensor *product;
    if (k.count == 0) {
        product = EVAL(ctx, "a * b", left, right);
    } else if (m.count == 0 && n.count == 0) {
        right = CALL(ctx, clarion_matrix_transpose, right);
        product = like(ctx, EVAL(ctx, "reduce_sum(a * b, axes=[2], keepdim=true)", left, right), a);
    } else {
        product = CALL(ctx, clarion_matmul, left, right, CLARION_DTYPE_NONE);
    }
    return operand_of_groups(e, product, (label_group[]){batch, m, n});
}

static void choose_pair(const network *n, size_t *first, size_t *second)
{
    double least = 0;
    *first = *second = 0;
    for (size_t j = 1; j < n->count && j < MAX_CANDIDATES; j++) {
        for (size_t i = 0; i < j; i++) {
            const operand *a = &n->operands[i], *b = &n->operands[j];
            double growth = element_count(n, labels_of_product(n, a, b)) -
                            element_count(n, a->labels) - element_count(n, b->labels);
            if (*second == 0 || growth < least) {
                least = growth;
                *first = i;
                *second = j;
            }
        }
    }
}

static void contract_best_pair(op_context *ctx, network *n)
{
    size_t i, j;
    choose_pair(n, &i, &j);
    operand a = n->operands[i], b = n->operands[j];
    label_set kept = labels_of_product(n, &a, &b);
    /* The product is in the output's order more often if its last label is b's. */
    const term *output = &n->equation.output;
    bool swaps =
        output->rank && (a.labels & ~b.labels & label_bit(output->labels[output->rank - 1]));
    n->operands[i] = swaps ? contract(ctx, n, &b, &a, kept) : contract(ctx, n, &a, &b, kept);
    n->operands[j] = n->operands[--n->count];
    count_uses(n, a.labels, false);
    count_uses(n, b.labels, false);
    count_uses(n, kept, true);
}

/* matmul takes no integers narrower than i32, whose low bits are the same. */
static clarion_dtype product_dtype(clarion_dtype dtype)
{
    return dtype_in(dtype, DTYPES_INT) && dtype != CLARION_I64 ? CLARION_I32 : dtype_compute(dtype);
}

static void load_operands(op_context *ctx, network *n)
{
    const equation *e = &n->equation;
    for (size_t d = 0; d < e->output.rank; d++)
        n->uses[e->output.labels[d]]++;
    for (size_t k = 0; k < n->count; k++) {
        clarion_tensor *x = ctx->inputs[k];
        if (n->count > 1)
            x = ctx_cast(ctx, x, product_dtype(clarion_tensor_dtype(x)));
        if (ctx->status)
            return;
        n->operands[k] = operand_of_term(x, &e->inputs[k]);
        count_uses(n, n->operands[k].labels, true);
    }
    for (operand *x = n->operands; x < n->operands + n->count; x++) {
        label_set summed = x->labels & ~used_beyond(n, x->labels, 1);
        if (summed)
            *x = sum_over(ctx, e, x, summed);
    }
}

static bool has_empty_label(const equation *e)
{
    bool found = false;
    for (int label = 0; label < LABEL_COUNT; label++)
        found = found || e->sizes[label] == 0;
    return found;
}

static clarion_tensor *zeros(op_context *ctx, const equation *e)
{
    int64_t sizes[MAX_RANK];
    for (size_t d = 0; d < e->output.rank; d++)
        sizes[d] = e->sizes[e->output.labels[d]];
    return CALL(ctx, clarion_full, sizes, e->output.rank, clarion_scalar_int(0),
                clarion_tensor_dtype(ctx->inputs[0]));
}

static void run_einsum(op_context *ctx)
{
    network n = {.count = ctx->node->input_count};
    n.operands = ARENA_NEW(&ctx->arena, operand, n.count);
    ctx->status = n.operands ? equation_read(ctx, &n.equation) : OUT_OF_MEMORY();
    if (ctx->status)
        return;
    if (has_empty_label(&n.equation)) {
        ctx_set_output(ctx, 0, zeros(ctx, &n.equation));
        return;
    }
    load_operands(ctx, &n);
    while (ctx->status == CLARION_OK && n.count > 1)
        contract_best_pair(ctx, &n);
    ctx_set_output(ctx, 0, operand_as_term(ctx, &n.equation, n.operands, &n.equation.output));
}

const operator_row einsum_rows[] = {
    {"Einsum", DTYPES_NUMERIC, .flags = OPERATOR_GROWS, .run = run_einsum},
    {0},
};
