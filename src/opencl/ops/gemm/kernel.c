#include "opencl/ops/gemm/kernel.h"

static gemm_loader loader_of(const gemm_problem *p, int operand, int64_t k_stride,
                             int64_t line_stride)
{
    if (p->im2col && p->im2col->operand == operand)
        return LOADER_IM2COL;
    if (operand == OPERAND_B && p->panel && p->panel < p->n)
        return LOADER_PACKED;
    return k_stride == 1 && line_stride != 1 ? LOADER_ALONG_K : LOADER_STRIDED;
}

/* Every step between two of an operand's vectors, ORed together, if its lanes are adjacent. */
static int64_t offset_bits(const gemm_problem *p, int operand)
{
    const gemm_operand *m = &p->operands[operand];
    int64_t steps = m->offset;
    for (size_t i = 0; i < p->loop_count; i++)
        steps |= p->loops[i].strides[operand];
    if (p->im2col && p->im2col->operand == operand) {
        const int64_t *strides = p->im2col->image->strides;
        return steps | strides[IMAGE_Y] | strides[IMAGE_X];
    }
    /* A lone row has no step to another, but b's rows are its depth. */
    int64_t row_stride = p->m == 1 && operand != OPERAND_B ? 0 : m->row_stride;
    bool has_row_lanes = operand <= OPERAND_B && m->column_stride != 1;
    return steps | (has_row_lanes ? m->column_stride : row_stride);
}

static int64_t max_offset_of(const gemm_problem *p)
{
    int64_t max_offset = max_i64(p->k, p->m * p->n * gemm_batch_count(p));
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        max_offset = max_i64(max_offset, p->operands[i].max_offset);
    if (p->panel)
        max_offset += round_up(p->n, p->panel) * p->k;
    return p->im2col ? max_offset + window_overhang(p->im2col->image, p->im2col->window)
                     : max_offset;
}

gemm_variant gemm_variant_of(const clarion_queue *queue, const gemm_problem *p)
{
    const gemm_operand *a = &p->operands[OPERAND_A];
    const gemm_operand *b = &p->operands[OPERAND_B];
    clarion_dtype dtypes[OPERAND_COUNT];
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        dtypes[i] = p->operands[i].dtype;
    gemm_variant v = {
        .operands = operands_choose(queue, dtypes, p->activation, max_offset_of(p)),
        .uses_kahan = gemm_needs_kahan(p),
        .a_loader = (uint8_t)loader_of(p, OPERAND_A, a->column_stride, a->row_stride),
        .b_loader = (uint8_t)loader_of(p, OPERAND_B, b->row_stride, b->column_stride),
    };
    /* A panel need not hold a whole number of wider vectors, and a wider tile leaves no registers
     * for a long sum's totals. A gemv's time goes to loading b. */
    if (v.b_loader != LOADER_PACKED && (gemm_is_gemv(p) || !v.uses_kahan))
        operands_widen(&v.operands, queue, gemm_is_gemv(p) ? OPERAND_B : OPERAND_A);
    for (int i = OPERAND_A; i <= OPERAND_OUT; i++)
        operands_align(&v.operands, queue, i, p->operands[i].buffer, offset_bits(p, i));
    /* One program serves all products in which any operand is not. */
    uint8_t gathered = v.b_loader == LOADER_IM2COL ? 1 << OPERAND_B : 0;
    v.operands.aligned &= (uint8_t)~gathered;
    if ((v.operands.aligned | gathered) != (1 << OPERAND_BIAS) - 1)
        v.operands.aligned = 0;
    return v;
}

void gemm_write(source *s, const gemm_variant *v)
{
    operands_write(s, &v->operands);
    source_define_int(s, "USES_KAHAN", v->uses_kahan);
    source_define_int(s, "A_FORM", v->a_loader);
    source_define_int(s, "B_FORM", v->b_loader);
    if (v->a_loader == LOADER_IM2COL || v->b_loader == LOADER_IM2COL)
        operands_write_image(s, &v->operands, v->a_loader == LOADER_IM2COL ? OPERAND_A : OPERAND_B);
}

static void add_patches(field_list *fields, const im2col_source *w)
{
    ADD_FIELDS(fields, w->channels, w->image->strides[IMAGE_CHANNEL], w->output_width);
    add_fields(fields, &w->image->shape[IMAGE_Y], 2);
    add_fields(fields, &w->image->strides[IMAGE_Y], 2);
    add_fields(fields, w->window->kernel, 2);
    add_fields(fields, w->window->stride, 2);
    add_fields(fields, w->window->dilation, 2);
    add_fields(fields, w->window->before, 2);
}

static kernel_arg pack_product(index_struct *room, const gemm_problem *p, const gemm_variant *v,
                               const gemm_launch *launch)
{
    batch_loop loops[KERNEL_LOOPS] = {{.size = 1}, {.size = 1}};
    for (size_t i = 0; i < p->loop_count; i++)
        loops[i] = p->loops[i];

    field_list fields = {0};
    ADD_FIELDS(&fields, p->m, p->n, p->k, p->panel, loops[0].size);
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        const gemm_operand *m = &p->operands[i];
        ADD_FIELDS(&fields, m->offset, m->row_stride, m->column_stride, loops[0].strides[i],
                   loops[1].strides[i], m->max_offset);
    }
    add_fields(&fields, launch->work, COUNT_OF(launch->work));
    if (p->im2col)
        add_patches(&fields, p->im2col);
    return index_struct_pack(room, v->operands.index_bits, fields.values, fields.count);
}

clarion_status gemm_enqueue(clarion_queue *queue, kernel *k, const gemm_problem *p,
                            const gemm_variant *v, const gemm_launch *launch,
                            clarion_message *error)
{
    index_struct room;
    activation_args numbers;
    kernel_arg args[OPERAND_COUNT + 2 + COUNT_OF(launch->local_bytes)];
    size_t count = 0;
    for (; count < OPERAND_COUNT; count++)
        args[count] = ARG_BUFFER(p->operands[p->operands[count].buffer ? count : OPERAND_A].buffer);
    args[count++] = pack_product(&room, p, v, launch);
    args[count++] = activation_pack(&numbers, &v->operands, p->activation);
    for (size_t i = 0; i < COUNT_OF(launch->local_bytes) && launch->local_bytes[i]; i++)
        args[count++] = ARG_LOCAL(launch->local_bytes[i]);
    double item_cost = gemm_cost(p) / (double)(launch->groups * launch->group_size);
    return kernel_launch(queue, k, args, count,
                         (launch_grid){launch->groups, launch->group_size, item_cost}, error);
}
