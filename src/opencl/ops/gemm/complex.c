/*
 * A complex GEMM as a real one. With the parts of a and of the result side by side in their
 * rows, as they are in memory, each element of b becomes the block [re, im; -im, re].
 */
#include "opencl/ops/copy.h"
#include "opencl/ops/gemm/gemm.h"
#include "opencl/ops/slots.h"
#include "opencl/runtime/memory/scratch.h"

/* The view without the repeats of its broadcast axes, the last `kept` axes aside. */
static layout without_repeats(const clarion_view *view, size_t kept)
{
    layout l = layout_of_view(view);
    for (size_t axis = 0; axis + kept < view->rank; axis++)
        if (l.strides[axis] == 0)
            l.shape.sizes[axis] = 1;
    return l;
}

/* The real parts of a complex layout, or with `part` 1 the imaginary ones. */
static layout parts_of(const layout *l, int64_t part)
{
    layout parts = *l;
    for (size_t axis = 0; axis < l->shape.rank; axis++)
        parts.strides[axis] *= 2;
    parts.offset = 2 * l->offset + part;
    return parts;
}

/* An operand whose rows hold the parts in turn. `copy` is used if they are not so already. */
typedef struct real_operand {
    scratch_tensor copy;
    layout layout;
    clarion_view view;
} real_operand;

static clarion_status view_as_real(clarion_queue *queue, const clarion_view *view, bool is_input,
                                   real_operand *out, clarion_message *error)
{
    size_t last = view->rank - 1;
    layout l = layout_of_view(view);
    clarion_buffer *buffer = view->buffer;
    if (view->strides[last] != 1 && view->shape[last] > 1) {
        layout distinct = without_repeats(view, 1);
        TRY(scratch_create(&out->copy, queue, &distinct.shape, view->dtype, error));
        clarion_view from = view_of_layout(&distinct, buffer, view->dtype);
        if (is_input)
            TRY(copy_view(queue, &out->copy.view, &from, error));
        l = layout_broadcast(&out->copy.layout, &l.shape);
        buffer = out->copy.view.buffer;
    }
    out->layout = parts_of(&l, 0);
    out->layout.shape.sizes[last] *= 2;
    out->layout.strides[last] = 1;
    out->view = view_of_layout(&out->layout, buffer, dtype_part(view->dtype));
    return CLARION_OK;
}

static clarion_status fill_blocks(clarion_queue *queue, const clarion_view *b, const layout *from,
                                  const scratch_tensor *blocks, clarion_message *error)
{
    enum { REAL, IMAGINARY, NEGATED, CORNERS = 4 };
    clarion_dtype dtype = blocks->view.dtype;
    size_t row = b->rank - 2;
    layout parts[] = {parts_of(from, REAL), parts_of(from, IMAGINARY)};
    clarion_view inputs[] = {view_of_layout(&parts[REAL], b->buffer, dtype),
                             view_of_layout(&parts[IMAGINARY], b->buffer, dtype)};

    layout corner = blocks->layout;
    corner.shape = from->shape;
    corner.strides[row] *= 2;
    corner.strides[row + 1] = 2;
    clarion_view outputs[CORNERS];
    for (int64_t i = 0; i < CORNERS; i++) {
        outputs[i] = view_of_layout(&corner, blocks->view.buffer, dtype);
        outputs[i].offset = i / 2 * blocks->layout.strides[row] + i % 2;
    }

    clarion_node nodes[] = {{CLARION_NODE_INPUT, dtype, .count = 1, .operands = {REAL}},
                            {CLARION_NODE_INPUT, dtype, .count = 1, .operands = {IMAGINARY}},
                            {CLARION_OP_NEG, dtype, .count = 1, .operands = {IMAGINARY}}};
    clarion_expression_args args = {
        .size = sizeof args,
        .nodes = nodes,
        .node_count = COUNT_OF(nodes),
        .inputs = inputs,
        .input_count = COUNT_OF(inputs),
        .outputs = outputs,
        .output_nodes = (const uint32_t[CORNERS]){REAL, IMAGINARY, NEGATED, REAL},
        .output_count = CORNERS,
    };
    return opencl_evaluate(queue, &args, error);
}

static clarion_status expand_b(clarion_queue *queue, const clarion_view *b, real_operand *out,
                               clarion_message *error)
{
    layout distinct = without_repeats(b, 2);
    shape doubled = distinct.shape;
    shape whole = layout_of_view(b).shape;
    for (size_t axis = b->rank - 2; axis < b->rank; axis++)
        whole.sizes[axis] = doubled.sizes[axis] *= 2;
    TRY(scratch_create(&out->copy, queue, &doubled, dtype_part(b->dtype), error));
    out->layout = layout_broadcast(&out->copy.layout, &whole);
    out->view = view_of_layout(&out->layout, out->copy.view.buffer, out->copy.view.dtype);
    return fill_blocks(queue, b, &distinct, &out->copy, error);
}

static clarion_status run(clarion_queue *queue, const clarion_matmul_args *args,
                          real_operand *operands, clarion_message *error)
{
    const real_operand *out = &operands[OPERAND_OUT];
    clarion_matmul_args real = {sizeof real,
                                &operands[OPERAND_A].view,
                                &operands[OPERAND_B].view,
                                args->bias ? &operands[OPERAND_BIAS].view : NULL,
                                .output = &out->view,
                                .residual =
                                    RESIDUAL_OF(args) ? &operands[OPERAND_RESIDUAL].view : NULL};
    TRY(view_as_real(queue, args->a, true, &operands[OPERAND_A], error));
    TRY(expand_b(queue, args->b, &operands[OPERAND_B], error));
    TRY(view_as_real(queue, args->output, false, &operands[OPERAND_OUT], error));
    if (args->bias)
        TRY(view_as_real(queue, args->bias, true, &operands[OPERAND_BIAS], error));
    if (real.residual)
        TRY(view_as_real(queue, args->residual, true, &operands[OPERAND_RESIDUAL], error));

    gemm_problem p = gemm_from_matmul(&real);
    gemm_simplify(&p);
    TRY(gemm_run(queue, &p, error));
    return out->copy.view.buffer ? copy_view(queue, args->output, &out->copy.view, error)
                                 : CLARION_OK;
}

clarion_status gemm_run_complex(clarion_queue *queue, const clarion_matmul_args *args,
                                clarion_message *error)
{
    real_operand operands[OPERAND_COUNT] = {0};
    clarion_status status = run(queue, args, operands, error);
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        scratch_destroy(&operands[i].copy, queue);
    return status;
}
