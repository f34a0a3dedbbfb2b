#include "opencl/ops/gemm/kernel.h"

static gemm_loader loader_of(const gemm_problem *p, int operand, int64_t k_stride,
                             int64_t line_stride)
{
    if (p->im2col && p->im2col->operand == operand)
        return LOADER_IM2COL;
    if (operand == OPERAND_B && p->quantized)
        return LOADER_QUANTIZED;
    if (operand == OPERAND_B && p->panel && p->panel < p->n)
        return LOADER_PACKED;
    bool has_one_line = (operand == OPERAND_A ? p->m : p->n) == 1;
    return k_stride == 1 && (line_stride != 1 || has_one_line) ? LOADER_ALONG_K : LOADER_STRIDED;
}

/* The OR of an operand's offset and of the strides between its vectors, for their alignment. */
static int64_t offset_bits(const gemm_problem *p, int operand)
{
    const gemm_operand *m = &p->operands[operand];
    int64_t bits = m->offset;
    for (size_t i = 0; i < p->loop_count; i++)
        bits |= p->loops[i].strides[operand];
    if (p->im2col && p->im2col->operand == operand) {
        const int64_t *strides = p->im2col->image->strides;
        return bits | strides[IMAGE_Y] | strides[IMAGE_X];
    }
    /* With M = 1 the row stride is never used, except in B, whose rows are K. */
    int64_t row_stride = p->m == 1 && operand != OPERAND_B ? 0 : m->row_stride;
    bool has_row_lanes = operand <= OPERAND_B && m->column_stride != 1;
    return bits | (has_row_lanes ? m->column_stride : row_stride);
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
    return (gemm_variant){
        .operands = operands_choose(queue, dtypes, p->activation, max_offset_of(p)),
        .uses_kahan = gemm_needs_kahan(p),
        .a_loader = (uint8_t)loader_of(p, OPERAND_A, a->column_stride, a->row_stride),
        .b_loader = (uint8_t)loader_of(p, OPERAND_B, b->row_stride, b->column_stride),
        .quantized = p->quantized ? p->quantized->variant : (quantized_variant){0},
    };
}

gemm_variant gemm_general_variant_of(const clarion_queue *queue, const gemm_problem *p)
{
    gemm_variant v = gemm_variant_of(queue, p);
    for (int i = OPERAND_BIAS; i <= OPERAND_RESIDUAL; i++)
        if (!p->operands[i].buffer)
            v.operands.dtypes[i] = v.operands.dtypes[OPERAND_OUT];
    return v;
}

/* The epilogue takes an aligned residual's columns to be adjacent. */
static void align_residual(gemm_variant *v, const clarion_queue *queue, const gemm_problem *p)
{
    const gemm_operand *residual = &p->operands[OPERAND_RESIDUAL];
    if (residual->buffer && residual->column_stride == 1)
        operands_align(&v->operands, queue, OPERAND_RESIDUAL, residual->buffer,
                       offset_bits(p, OPERAND_RESIDUAL));
}

void gemm_align(gemm_variant *v, const clarion_queue *queue, const gemm_problem *p)
{
    for (int i = OPERAND_A; i <= OPERAND_OUT; i++)
        operands_align(&v->operands, queue, i, p->operands[i].buffer, offset_bits(p, i));
    if (v->operands.aligned != (1 << OPERAND_BIAS) - 1)
        v->operands.aligned = 0;
    else
        align_residual(v, queue, p);
}

/* Whether each vector that gpu.cl fetches is of adjacent elements, and has all its lanes. */
static bool has_whole_vectors(const gemm_variant *v, const gemm_problem *p, int operand)
{
    bool is_a = operand == OPERAND_A;
    gemm_loader loader = is_a ? v->a_loader : v->b_loader;
    const gemm_operand *m = &p->operands[operand];
    int64_t width = v->operands.width;
    if (loader == LOADER_IM2COL)
        return is_a && p->im2col->image->strides[IMAGE_CHANNEL] == 1 &&
               p->im2col->channels % width == 0;
    if (loader == LOADER_QUANTIZED)
        return true;
    if (loader == LOADER_ALONG_K)
        return p->k % width == 0;
    return (is_a ? m->row_stride : m->column_stride) == 1 && (is_a ? p->m : p->n) % width == 0;
}

void gemm_align_for_tiles(gemm_variant *v, const clarion_queue *queue, const gemm_problem *p)
{
    for (int i = OPERAND_A; i <= OPERAND_B; i++)
        if (has_whole_vectors(v, p, i))
            operands_align(&v->operands, queue, i, p->operands[i].buffer, offset_bits(p, i));
    /* To save programs, the epilogue's accesses are wide only if some of the fetches are. */
    if (!v->operands.aligned)
        return;
    operands_align(&v->operands, queue, OPERAND_OUT, p->operands[OPERAND_OUT].buffer,
                   offset_bits(p, OPERAND_OUT));
    align_residual(v, queue, p);
}

void gemm_write(source *s, const gemm_variant *v, const char *path)
{
    static const struct {
        const char *a, *b;
    } loaders[] = {
        [LOADER_ALONG_K] = {"ops/gemm/load/a_matrix.cl", "ops/gemm/load/b_matrix.cl"},
        [LOADER_STRIDED] = {"ops/gemm/load/a_matrix.cl", "ops/gemm/load/b_matrix.cl"},
        [LOADER_PACKED] = {.b = "ops/gemm/load/b_matrix.cl"},
        [LOADER_QUANTIZED] = {.b = "ops/gemm/load/b_quantized.cl"},
        [LOADER_IM2COL] = {"ops/gemm/load/a_im2col.cl", "ops/gemm/load/b_im2col.cl"},
        [LOADER_IM2COL_BAND] = {.a = "ops/gemm/load/a_band.cl"},
    };
    operands_write(s, &v->operands);
    source_define_int(s, "USES_KAHAN", v->uses_kahan);
    source_define_int(s, "A_ALONG_K", v->a_loader != LOADER_STRIDED);
    source_define_int(s, "B_ALONG_K", loader_runs_along_k(v->b_loader));
    source_define_int(s, "B_IS_PACKED", v->b_loader == LOADER_PACKED);
    if (v->b_loader == LOADER_QUANTIZED)
        quantized_bind(s, v->quantized);
    if (loader_is_im2col(v->a_loader))
        operands_write_image(s, &v->operands, OPERAND_A);
    if (loader_is_im2col(v->b_loader))
        operands_write_image(s, &v->operands, OPERAND_B);

    clarion_dtype type = operands_sum_type(&v->operands);
    source_include(s, loaders[v->a_loader].a, type);
    source_include(s, loaders[v->b_loader].b, type);
    source_include(s, path, type);
}

static im2col_args im2col_args_of(const im2col_source *from)
{
    im2col_args args = {.channels = from->channels,
                        .channel_stride =
                            from->channels > 1 ? from->image->strides[IMAGE_CHANNEL] : 1,
                        .output_width = from->output_width};
    for (size_t i = 0; i < 2; i++) {
        args.size[i] = from->image->shape[IMAGE_Y + i];
        args.pixel_stride[i] = from->image->strides[IMAGE_Y + i];
        args.kernel_size[i] = from->window->kernel[i];
        args.stride[i] = from->window->stride[i];
        args.dilation[i] = from->window->dilation[i];
        args.tap_stride[i] = args.kernel_size[i] > 1 ? args.dilation[i] * args.pixel_stride[i] : 0;
        args.pad[i] = from->window->before[i];
    }
    return args;
}

static gemm_matrix matrix_of(const gemm_problem *p, int operand)
{
    const gemm_operand *m = &p->operands[operand];
    return (gemm_matrix){
        .offset = m->offset,
        .row_stride = m->row_stride,
        .column_stride = m->column_stride,
        .inner_batch_stride = p->loop_count > 0 ? p->loops[0].strides[operand] : 0,
        .outer_batch_stride = p->loop_count > 1 ? p->loops[1].strides[operand] : 0,
        .max_offset = m->max_offset,
    };
}

clarion_status gemm_enqueue(clarion_queue *queue, kernel *k, const gemm_problem *p,
                            const gemm_variant *v, const gemm_launch *launch,
                            clarion_message *error)
{
    gemm_args indices = {
        .m = p->m,
        .n = p->n,
        .k = p->k,
        .panel = p->panel,
        .inner_batch = p->loop_count > 0 ? p->loops[0].size : 1,
        .a = matrix_of(p, OPERAND_A),
        .b = matrix_of(p, OPERAND_B),
        .out = matrix_of(p, OPERAND_OUT),
        .bias = matrix_of(p, OPERAND_BIAS),
        .residual = matrix_of(p, OPERAND_RESIDUAL),
        .has_bias = p->operands[OPERAND_BIAS].buffer != NULL,
        .has_residual = p->operands[OPERAND_RESIDUAL].buffer != NULL,
        .cpu = launch->cpu,
        .strip_columns = launch->strip_columns,
        .split = p->split.count ? p->split : (k_split){.count = 1, .chunk_k = p->k},
        .row_groups = launch->row_groups,
    };
    if (p->im2col)
        indices.image = im2col_args_of(p->im2col);
    if (p->quantized)
        indices.quantized = p->quantized->args;

    index_struct room;
    activation_args numbers;
    kernel_arg args[OPERAND_COUNT + 2 + MAX_LOCAL_BUFFERS];
    size_t count = 0;
    /* An absent bias or residual is never read, so A stands in for it. */
    for (; count < OPERAND_COUNT; count++)
        args[count] = ARG_BUFFER(p->operands[p->operands[count].buffer ? count : OPERAND_A].buffer);
    args[count++] = ARG_INDICES(&room, v->operands.index_bits, indices);
    args[count++] = activation_pack(&numbers, &v->operands, p->activation);
    for (size_t i = 0; i < launch->local_count; i++)
        args[count++] = launch->locals[i];
    double item_cost = gemm_cost(p) / (double)(launch->groups * launch->group_size);
    return kernel_launch(queue, k, args, count,
                         (launch_grid){launch->groups, launch->group_size, item_cost}, error);
}
