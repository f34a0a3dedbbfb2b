#include "opencl/ops/gemm/kernel.h"

static factor_form form_of(const product *p, int operand, int64_t depth_stride, int64_t line_stride)
{
    if (p->patches && p->patches->operand == operand)
        return FORM_PATCHES;
    if (operand == OPERAND_B && p->panel && p->panel < p->columns)
        return FORM_PANELS;
    return depth_stride == 1 && line_stride != 1 ? FORM_ALONG_DEPTH : FORM_ACROSS_DEPTH;
}

/* Every step between two of an operand's vectors, ORed together, if its lanes are adjacent. */
static int64_t steps_of(const product *p, int operand)
{
    const matrix *m = &p->operands[operand];
    int64_t steps = m->offset;
    for (size_t i = 0; i < p->loop_count; i++)
        steps |= p->loops[i].strides[operand];
    if (p->patches && p->patches->operand == operand) {
        const int64_t *pitches = p->patches->image->strides;
        return steps | pitches[IMAGE_Y] | pitches[IMAGE_X];
    }
    /* A lone row has no step to another, but b's rows are its depth. */
    int64_t row_stride = p->rows == 1 && operand != OPERAND_B ? 0 : m->row_stride;
    bool has_row_lanes = operand <= OPERAND_B && m->column_stride != 1;
    return steps | (has_row_lanes ? m->column_stride : row_stride);
}

static int64_t reach_of(const product *p)
{
    int64_t reach = max_i64(p->depth, p->rows * p->columns * product_batch_count(p));
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        reach = max_i64(reach, p->operands[i].last);
    if (p->panel)
        reach += round_up(p->columns, p->panel) * p->depth;
    return p->patches ? reach + window_overhang(p->patches->image, p->patches->window) : reach;
}

product_variant product_variant_of(const clarion_queue *queue, const product *p)
{
    const matrix *a = &p->operands[OPERAND_A];
    const matrix *b = &p->operands[OPERAND_B];
    clarion_dtype dtypes[OPERAND_COUNT];
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        dtypes[i] = p->operands[i].dtype;
    product_variant v = {
        .operands = operands_choose(queue, dtypes, p->activation, reach_of(p)),
        .is_long = product_is_long(p),
        .a_form = (uint8_t)form_of(p, OPERAND_A, a->column_stride, a->row_stride),
        .b_form = (uint8_t)form_of(p, OPERAND_B, b->row_stride, b->column_stride),
    };
    /* A panel need not hold a whole number of wider vectors, and a wider tile leaves no registers
     * for a long sum's totals. A gemv's time goes to loading b. */
    if (v.b_form != FORM_PANELS && (product_is_gemv(p) || !v.is_long))
        operands_widen(&v.operands, queue, product_is_gemv(p) ? OPERAND_B : OPERAND_A);
    for (int i = OPERAND_A; i <= OPERAND_OUT; i++)
        operands_align(&v.operands, queue, i, p->operands[i].buffer, steps_of(p, i));
    /* One program serves all products in which any operand is not. */
    uint8_t gathered = v.b_form == FORM_PATCHES ? 1 << OPERAND_B : 0;
    v.operands.aligned &= (uint8_t)~gathered;
    if ((v.operands.aligned | gathered) != (1 << OPERAND_BIAS) - 1)
        v.operands.aligned = 0;
    return v;
}

void product_write(source *s, const product_variant *v)
{
    operands_write(s, &v->operands);
    source_define_int(s, "IS_LONG", v->is_long);
    source_define_int(s, "A_FORM", v->a_form);
    source_define_int(s, "B_FORM", v->b_form);
    if (v->a_form == FORM_PATCHES || v->b_form == FORM_PATCHES)
        operands_write_image(s, &v->operands, v->a_form == FORM_PATCHES ? OPERAND_A : OPERAND_B);
}

static void add_patches(field_list *fields, const patches *w)
{
    ADD_FIELDS(fields, w->channels, w->image->strides[IMAGE_CHANNEL], w->output_width);
    add_fields(fields, &w->image->shape[IMAGE_Y], 2);
    add_fields(fields, &w->image->strides[IMAGE_Y], 2);
    add_fields(fields, w->window->kernel, 2);
    add_fields(fields, w->window->stride, 2);
    add_fields(fields, w->window->dilation, 2);
    add_fields(fields, w->window->before, 2);
}

static kernel_arg pack_product(index_struct *room, const product *p, const product_variant *v,
                               const product_launch *launch)
{
    batch_loop loops[KERNEL_LOOPS] = {{.size = 1}, {.size = 1}};
    for (size_t i = 0; i < p->loop_count; i++)
        loops[i] = p->loops[i];

    field_list fields = {0};
    ADD_FIELDS(&fields, p->rows, p->columns, p->depth, p->panel, loops[0].size);
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        const matrix *m = &p->operands[i];
        ADD_FIELDS(&fields, m->offset, m->row_stride, m->column_stride, loops[0].strides[i],
                   loops[1].strides[i], m->last);
    }
    add_fields(&fields, launch->work, COUNT_OF(launch->work));
    if (p->patches)
        add_patches(&fields, p->patches);
    return index_struct_pack(room, v->operands.index_bits, fields.values, fields.count);
}

clarion_status product_enqueue(clarion_queue *queue, kernel *k, const product *p,
                               const product_variant *v, const product_launch *launch,
                               clarion_message *error)
{
    index_struct room;
    activation_numbers numbers;
    kernel_arg args[OPERAND_COUNT + 2 + COUNT_OF(launch->local_bytes)];
    size_t count = 0;
    for (; count < OPERAND_COUNT; count++)
        args[count] = ARG_BUFFER(p->operands[p->operands[count].buffer ? count : OPERAND_A].buffer);
    args[count++] = pack_product(&room, p, v, launch);
    args[count++] = activation_pack(&numbers, &v->operands, p->activation);
    for (size_t i = 0; i < COUNT_OF(launch->local_bytes) && launch->local_bytes[i]; i++)
        args[count++] = ARG_LOCAL(launch->local_bytes[i]);
    double item_cost = product_cost(p) / (double)(launch->groups * launch->group_size);
    return kernel_launch(queue, k, args, count,
                         (launch_grid){launch->groups, launch->group_size, item_cost}, error);
}
