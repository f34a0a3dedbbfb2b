/*
 * NonMaxSuppression. Each choice depends on all earlier ones, so the loop runs in plain C on the
 * host. The boxes and the scores are not the row's `host_inputs`, which would count the whole
 * network before them as arithmetic on shapes.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "onnxruntime/ops/context.h"

enum { BOXES, SCORES, MOST_BOXES, IOU_THRESHOLD, SCORE_THRESHOLD };

/* Loops over this many elements have no branch, so that the compiler makes vectors of them. */
enum { BLOCK = 16 };

typedef struct box {
    float low[2], high[2], area;
} box;

/* Its unused entries are zeros, which overlap nothing. */
typedef struct box_block {
    float low[2][BLOCK], high[2][BLOCK], area[BLOCK];
} box_block;

/* The greater comes first: a score's rank in the high half, and the complement of its box. */
typedef uint64_t candidate;

typedef struct suppression {
    size_t box_count, most_boxes;
    bool is_centered, has_least_score;
    float most_overlap, least_score;

    candidate *heap;
    box_block *kept;
    int64_t (*selected)[3]; /* A batch, a class and a box. */
    size_t selected_count, selected_room;
} suppression;

static float lesser(float a, float b)
{
    return a < b ? a : b;
}

static float greater(float a, float b)
{
    return a > b ? a : b;
}

static box read_box(const float numbers[4], bool is_centered)
{
    box b;
    for (int d = 0; d < 2; d++) {
        float first = numbers[d], second = numbers[d + 2];
        b.low[d] = is_centered ? first - second / 2 : first < second ? first : second;
        b.high[d] = is_centered ? first + second / 2 : first < second ? second : first;
    }
    b.area = (b.high[0] - b.low[0]) * (b.high[1] - b.low[1]);
    return b;
}

static bool block_suppresses(const box_block *kept, box b, float most_overlap)
{
    int any = 0;
    for (int i = 0; i < BLOCK; i++) {
        float height = lesser(kept->high[0][i], b.high[0]) - greater(kept->low[0][i], b.low[0]);
        float width = lesser(kept->high[1][i], b.high[1]) - greater(kept->low[1][i], b.low[1]);
        float shared = height * width;
        any |= (height > 0) & (width > 0) &
               (shared / (kept->area[i] + b.area - shared) > most_overlap);
    }
    return any;
}

static bool is_suppressed(const suppression *s, size_t kept_count, box b)
{
    for (size_t first = 0; first < kept_count; first += BLOCK) {
        if (block_suppresses(&s->kept[first / BLOCK], b, s->most_overlap))
            return true;
    }
    return false;
}

static void keep(suppression *s, size_t position, box b)
{
    box_block *block = &s->kept[position / BLOCK];
    size_t i = position % BLOCK;
    if (i == 0)
        *block = (box_block){0};
    for (int d = 0; d < 2; d++) {
        block->low[d][i] = b.low[d];
        block->high[d][i] = b.high[d];
    }
    block->area[i] = b.area;
}

/* As in TopK, NaN is the greatest score, the zeros are equal, and of equals the earlier is first.
 */
static candidate make_candidate(float score, size_t index)
{
    const uint32_t sign = 1U << 31;
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    uint32_t rank = isnan(score) ? UINT32_MAX : bits & sign ? -bits : bits | sign;
    return (candidate)rank << 32 | (uint32_t)~index;
}

static bool any_exceeds(const float scores[BLOCK], float least)
{
    int any = 0;
    for (int i = 0; i < BLOCK; i++)
        any |= -(scores[i] > least);
    return any;
}

static size_t list_candidates(const suppression *s, const float *scores)
{
    size_t count = 0;
    for (size_t first = 0; first < s->box_count; first += BLOCK) {
        size_t end = first + BLOCK;
        if (end > s->box_count)
            end = s->box_count;
        else if (s->has_least_score && !any_exceeds(scores + first, s->least_score))
            continue;
        for (size_t i = first; i < end; i++) {
            s->heap[count] = make_candidate(scores[i], i);
            count += !s->has_least_score || scores[i] > s->least_score;
        }
    }
    return count;
}

/* Put `moved` at or below the position `hole` of a heap whose greatest entry is its first. */
static void sift_down(candidate *heap, size_t count, size_t hole, candidate moved)
{
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        if (child + 1 < count)
            child += heap[child + 1] > heap[child];
        if (heap[child] < moved)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = moved;
}

static clarion_status add_selected(suppression *s, const int64_t row[3])
{
    if (s->selected_count == s->selected_room) {
        s->selected_room = 2 * s->selected_room + BLOCK;
        void *grown = realloc(s->selected, s->selected_room * sizeof *s->selected);
        if (!grown)
            return OUT_OF_MEMORY();
        s->selected = grown;
    }
    memcpy(s->selected[s->selected_count++], row, sizeof *s->selected);
    return CLARION_OK;
}

static clarion_status select_in_class(suppression *s, const float *boxes, const float *scores,
                                      int64_t batch, int64_t class)
{
    size_t count = list_candidates(s, scores);
    for (size_t i = count / 2; i-- > 0;)
        sift_down(s->heap, count, i, s->heap[i]);
    for (size_t kept_count = 0; count > 0 && kept_count < s->most_boxes;) {
        size_t index = (uint32_t)~s->heap[0];
        count--;
        sift_down(s->heap, count, 0, s->heap[count]);
        box b = read_box(boxes + 4 * index, s->is_centered);
        if (is_suppressed(s, kept_count, b))
            continue;
        keep(s, kept_count++, b);
        TRY(add_selected(s, (int64_t[]){batch, class, (int64_t)index}));
    }
    return CLARION_OK;
}

static clarion_status select_all(op_context *ctx, suppression *s, float *boxes, float *scores)
{
    shape size = shape_of(ctx->inputs[SCORES]);
    size_t box_bytes = (size_t)size.sizes[0] * s->box_count * 4 * sizeof *boxes;
    size_t score_bytes = (size_t)shape_count(&size) * sizeof *scores;
    s->heap = ARENA_NEW(&ctx->arena, candidate, s->box_count);
    s->kept = ARENA_NEW(&ctx->arena, box_block, s->most_boxes / BLOCK + 1);
    if (!boxes || !scores || !s->heap || !s->kept)
        return OUT_OF_MEMORY();
    TRY(checked(clarion_tensor_read(ctx->device, ctx->inputs[BOXES], boxes, box_bytes)));
    TRY(checked(clarion_tensor_read(ctx->device, ctx->inputs[SCORES], scores, score_bytes)));
    for (int64_t batch = 0; batch < size.sizes[0]; batch++, boxes += 4 * s->box_count) {
        for (int64_t class = 0; class < size.sizes[1]; class ++, scores += s->box_count)
            TRY(select_in_class(s, boxes, scores, batch, class));
    }
    return CLARION_OK;
}

static suppression read_settings(op_context *ctx)
{
    shape boxes = shape_of(ctx->inputs[BOXES]), scores = shape_of(ctx->inputs[SCORES]);
    int64_t box_count = scores.sizes[2];
    if (scores.rank != 3 || !shape_equal(&boxes, &(shape){3, {scores.sizes[0], box_count, 4}}))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "its boxes are %s and its scores %s, but they must be [batches, boxes, 4] and "
                   "[batches, classes, boxes]",
                   format_shape(&boxes).text, format_shape(&scores).text);
    if (box_count > UINT32_MAX)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its boxes are past the limit of 2^32 - 1");

    clarion_scalar zero = clarion_scalar_int(0);
    int64_t most_boxes = ctx_number(ctx, MOST_BOXES, zero).integer;
    double most_overlap = scalar_real(ctx_number(ctx, IOU_THRESHOLD, zero));
    if (!(most_overlap >= 0 && most_overlap <= 1))
        CTX_REFUSE(ctx, CLARION_ERR_VALUE, "its iou_threshold is %g, but must be from 0 to 1",
                   most_overlap);
    return (suppression){
        .box_count = (size_t)box_count,
        .most_boxes = (size_t)min_i64(max_i64(most_boxes, 0), box_count),
        .is_centered = attribute_int(ctx->node, "center_point_box", 0),
        .has_least_score = ctx_input(ctx, SCORE_THRESHOLD) != NULL,
        .most_overlap = (float)most_overlap,
        .least_score = (float)scalar_real(ctx_number(ctx, SCORE_THRESHOLD, zero)),
    };
}

static void run_non_max_suppression(op_context *ctx)
{
    suppression s = read_settings(ctx);
    size_t score_count = (size_t)clarion_tensor_numel(ctx->inputs[SCORES]);
    if (!ctx->status && s.most_boxes > 0 && score_count > 0) {
        float *boxes = malloc((size_t)clarion_tensor_numel(ctx->inputs[BOXES]) * sizeof *boxes);
        float *scores = malloc(score_count * sizeof *scores);
        ctx->status = select_all(ctx, &s, boxes, scores);
        free(boxes);
        free(scores);
    }
    int64_t sizes[] = {(int64_t)s.selected_count, 3};
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_tensor_from_host, CLARION_I64, sizes, 2, s.selected,
                        s.selected_count * sizeof *s.selected));
    free(s.selected);
}

const operator_row suppression_rows[] = {
    {"NonMaxSuppression", CLARION_DTYPE_BIT(CLARION_F32), .flags = OPERATOR_WAITS,
     .host_inputs = INPUT(MOST_BOXES) | INPUT(IOU_THRESHOLD) | INPUT(SCORE_THRESHOLD),
     .run = run_non_max_suppression},
    {0},
};
