/*
 * A step is too short to hide the cost of a launch, so two directions with one cell share theirs:
 * a view with the right stride joins the one's step from the start to the other's from the end.
 */
#include "onnxruntime/ops/recurrent/sweep.h"

enum { MAX_DIRECTIONS = 2, MAX_CELL_OUTPUTS = 3 };

/* A stage of the cell, ready to run. */
typedef struct stage {
    const cell_stage *definition;
    clarion_expression *expression;
    clarion_tensor *weight; /* [directions, hidden, gates * hidden]. */
    clarion_packed_weight *packed[MAX_DIRECTIONS];
} stage;

/* Some directions, at one step. */
typedef struct cursor {
    const recurrence *recurrence;
    int64_t first_direction, directions;
    bool is_reversed; /* The first is. A second always is. */
    int64_t step;
} cursor;

/* Some gates of an operand, as [directions, batch, gates * hidden]. */
static clarion_tensor *view_gates(op_context *ctx, const cursor *at, cell_operand operand,
                                  int64_t first_gate, int64_t gate_count)
{
    const recurrence *r = at->recurrence;
    clarion_tensor *whole = r->operands[operand];
    const int64_t *by = clarion_tensor_strides(whole);
    int64_t from_end = r->steps - 1 - at->step, time = at->is_reversed ? from_end : at->step;
    const int64_t sizes[] = {at->directions, r->batch, gate_count * r->hidden};
    const int64_t strides[] = {by[1] + (from_end - time) * by[0], by[2], by[3]};
    int64_t offset = clarion_tensor_offset(whole) + time * by[0] + at->first_direction * by[1] +
                     first_gate * r->hidden * by[3];
    return ctx_result(ctx, clarion_tensor_view(whole, sizes, strides, 3, offset, &ctx->result));
}

static clarion_tensor *view_named(op_context *ctx, const cursor *at, char letter, char digit)
{
    static const char letters[] = CELL_LETTERS;
    cell_operand operand = (cell_operand)(strchr(letters, letter) - letters);
    return view_gates(ctx, at, operand, digit ? digit - '0' : 0, 1);
}

static void multiply(op_context *ctx, const cursor *at, const stage *s)
{
    const cell_stage *d = s->definition;
    clarion_tensor *factor = view_gates(ctx, at, d->factor, 0, 1);
    clarion_tensor *product = view_gates(ctx, at, CELL_PRODUCT, d->first_gate, d->gate_count);
    if (!s->packed[0] && ctx->status == CLARION_OK)
        ctx_check(ctx,
                  clarion_matmul(ctx->device, factor, s->weight, CLARION_DTYPE_NONE, &product));
    for (int64_t k = 0; s->packed[0] && k < at->directions; k++) {
        clarion_tensor *x = ctx_slice(ctx, factor, 0, k, k + 1, 1);
        clarion_tensor *y = ctx_slice(ctx, product, 0, k, k + 1, 1);
        if (ctx->status == CLARION_OK)
            ctx_check(ctx, clarion_linear_packed(ctx->device, x, s->packed[k], NULL, NULL, &y));
    }
}

static void run_stage(op_context *ctx, const cursor *at, const stage *s)
{
    multiply(ctx, at, s);
    clarion_tensor *inputs[FORMULA_MAX_INPUTS], *outputs[MAX_CELL_OUTPUTS];
    size_t input_count = 0, output_count = 0;
    for (const char *name; (name = clarion_expression_input_name(s->expression, input_count));)
        inputs[input_count++] = view_named(ctx, at, name[0], name[1]);
    for (const char *letter = s->definition->outputs; *letter; letter++)
        outputs[output_count++] = view_named(ctx, at, *letter, 0);
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_expression_run(ctx->device, s->expression, inputs, input_count,
                                              outputs, output_count));
}

static void stage_prepare(op_context *ctx, stage *s, const cursor *at, const cell_stage *d)
{
    const recurrence *r = at->recurrence;
    s->definition = d;
    clarion_tensor *rows =
        ctx_slice(ctx, r->weight, 0, at->first_direction, at->first_direction + at->directions, 1);
    rows = ctx_slice(ctx, rows, 1, d->first_gate * r->hidden,
                     (d->first_gate + d->gate_count) * r->hidden, 1);
    s->weight = CALL(ctx, clarion_matrix_transpose, rows);
    if (ctx->status || !ctx_check(ctx, clarion_expression_parse(d->formula.text, &s->expression)))
        return;
    /* One row reads R as it lies. For several, each step would pack it again. */
    for (int64_t k = 0; r->batch > 1 && r->steps > 1 && k < at->directions; k++) {
        clarion_tensor *matrix = ctx_reshape(ctx, ctx_slice(ctx, rows, 0, k, k + 1, 1),
                                             (shape){2, {d->gate_count * r->hidden, r->hidden}});
        if (ctx->status == CLARION_OK)
            ctx_check(ctx, clarion_linear_pack(ctx->device, matrix, &s->packed[k]));
    }
}

static void stage_clear(stage *s)
{
    clarion_expression_release(s->expression);
    for (size_t k = 0; k < MAX_DIRECTIONS; k++)
        clarion_packed_weight_release(s->packed[k]);
}

static void sweep(op_context *ctx, const cell *c, cursor at)
{
    stage stages[CELL_MAX_STAGES] = {0};
    for (size_t k = 0; k < c->stage_count; k++)
        stage_prepare(ctx, &stages[k], &at, &c->stages[k]);
    for (; ctx->status == CLARION_OK && at.step < at.recurrence->steps; at.step++) {
        op_context step = {.device = ctx->device};
        for (size_t k = 0; k < c->stage_count; k++)
            run_stage(&step, &at, &stages[k]);
        ctx_clear(&step);
        ctx->status = step.status;
    }
    for (size_t k = 0; k < c->stage_count; k++)
        stage_clear(&stages[k]);
}

void recurrence_sweep(op_context *ctx, const recurrence *r)
{
    if (ctx->status || r->batch == 0 || r->hidden == 0)
        return;
    cell cells[MAX_DIRECTIONS];
    for (int64_t k = 0; k < r->directions; k++)
        cell_make(&cells[k], ctx->node, k, r->operands[CELL_LIVE]);
    int64_t together = r->directions == 2 && cell_equal(&cells[0], &cells[1]) ? 2 : 1;
    for (int64_t k = 0; k < r->directions; k += together) {
        bool is_reversed = k == 1 || attribute_is(ctx->node, "direction", "reverse");
        sweep(ctx, &cells[k], (cursor){r, k, together, is_reversed, 0});
    }
}
