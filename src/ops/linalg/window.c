#include "ops/linalg/window.h"

#include <inttypes.h>

#include "ops/common/movement.h"
#include "ops/linalg/layer.h"

clarion_status window_check_range(const char *name, const int64_t *values, size_t count,
                                  int64_t least)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] < least || values[i] > INT32_MAX)
            return REFUSE(CLARION_ERR_VALUE, "%s is %s, but each must be from %" PRId64 " to %d",
                          name, format_list(values, count).text, least, INT32_MAX);
    return CLARION_OK;
}

clarion_status window_read_pair(const char *name, const int64_t pair[2], int64_t to[2])
{
    to[0] = pair[0];
    to[1] = pair[1];
    return window_check_range(name, pair, 2, 1);
}

clarion_status window_read_padding(const int64_t padding[4], clarion_window *window)
{
    for (size_t i = 0; i < 2; i++) {
        window->before[i] = padding[i];
        window->after[i] = padding[2 + i];
    }
    return window_check_range("padding", padding, 4, 0);
}

clarion_status image_check(const op_call *call)
{
    const shape *s = tensor_shape(call->inputs[0]);
    TRY(check_input_dtype(call, 0, call->op->info.dtypes));
    if (s->rank != IMAGE_RANK)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, but must be [N, C, H, W] or [N, H, W, C]",
                      format_shape(s).text);
    return CLARION_OK;
}

static clarion_window_axis axis_of_window(const clarion_window *w, size_t i)
{
    return (clarion_window_axis){w->kernel[i], w->stride[i], w->dilation[i], w->before[i],
                                 w->after[i]};
}

clarion_status window_count(const clarion_window_axis *w, int64_t size, bool ceil_mode,
                            const char *unit, int64_t *count)
{
    int64_t end = w->before + size;
    int64_t room = end + w->after - window_axis_span(w) + (ceil_mode ? w->stride - 1 : 0);
    if (room < 0)
        return REFUSE(CLARION_ERR_SHAPE,
                      "the kernel spans %" PRId64 " %s, but x has %" PRId64 " with its padding",
                      window_axis_span(w), unit, end + w->after);
    int64_t last = room / w->stride;
    *count = ceil_mode && last * w->stride >= end ? last : last + 1;
    return CLARION_OK;
}

clarion_status window_output_shape(const clarion_window *window, const shape *image,
                                   int64_t channels, bool ceil_mode, clarion_layout order,
                                   shape *result)
{
    bool is_last = order == CLARION_NHWC;
    *result = (shape){IMAGE_RANK, {image->sizes[IMAGE_BATCH]}};
    result->sizes[is_last ? 3 : 1] = channels;
    for (size_t i = 0; i < 2; i++) {
        clarion_window_axis axis = axis_of_window(window, i);
        TRY(window_count(&axis, image->sizes[IMAGE_Y + i], ceil_mode, i == 0 ? "rows" : "columns",
                         &result->sizes[(is_last ? 1 : 2) + i]));
    }
    return CLARION_OK;
}

layout layout_along(const layout *l, size_t axis, progression p)
{
    layout part = layout_narrow(l, axis, p.first, p.count);
    part.strides[axis] *= p.count > 1 ? p.step : 1;
    return part;
}

static progression without_ends(progression p, int64_t skipped, int64_t end)
{
    return (progression){p.first + skipped * p.step, p.step, end - skipped};
}

tap_run tap_run_of(const clarion_window_axis *w, int64_t windows, int64_t size, int64_t index)
{
    tap_run run = {.windows = {0, 1, windows},
                   .taps = {index, 0, windows},
                   .positions = {index * w->dilation - w->before, w->stride, windows}};
    if (windows < w->kernel)
        run = (tap_run){.windows = {index, 0, w->kernel},
                        .taps = {0, 1, w->kernel},
                        .positions = {index * w->stride - w->before, w->dilation, w->kernel}};
    progression at = run.positions;
    int64_t end = min_i64(at.count, divide_up(max_i64(size - at.first, 0), at.step));
    int64_t skipped = min_i64(divide_up(max_i64(-at.first, 0), at.step), end);
    return (tap_run){without_ends(run.windows, skipped, end), without_ends(run.taps, skipped, end),
                     without_ends(at, skipped, end)};
}

/*
 * How a padded copy holds the windows along one axis. Element t of window j is at j window_step +
 * t element_step. Those are the stride and the dilation, unless the windows leave most of the
 * padded axis untouched. Then the copy is *sparse*: it holds only their elements, as im2col does.
 */
typedef struct padded_axis {
    bool is_sparse;
    int64_t size, window_step, element_step;
} padded_axis;

static padded_axis padded_axis_of(const image_run *run, const clarion_window *w, size_t i)
{
    int64_t windows = run->output.shape.sizes[IMAGE_Y + i];
    clarion_window_axis axis = axis_of_window(w, i);
    int64_t covered = (windows - 1) * axis.stride + window_axis_span(&axis);
    if (covered / 2 > run->input.shape.sizes[IMAGE_Y + i] && covered / w->kernel[i] > windows)
        return (padded_axis){true, windows * w->kernel[i], w->kernel[i], 1};
    return (padded_axis){false, covered, w->stride[i], w->dilation[i]};
}

static shape padded_shape(const image_run *run, const clarion_window *window)
{
    shape s = run->input.shape;
    for (size_t i = 0; i < 2; i++)
        s.sizes[IMAGE_Y + i] = padded_axis_of(run, window, i).size;
    return s;
}

clarion_status for_image_runs(const op_call *call, clarion_layout order,
                              const clarion_window *window,
                              clarion_status (*visit)(const op_call *, const image_run *, void *),
                              void *context)
{
    image_run run = {call->inputs[0], call->outputs[0],
                     image_channels_first(call->inputs[0], order),
                     image_channels_first(call->outputs[0], order)};
    int64_t images = run.input.shape.sizes[IMAGE_BATCH];
    shape one = padded_shape(&run, window);
    one.sizes[IMAGE_BATCH] = 1;
    TRY(shape_check(&one, last_error()));
    int64_t most = max_i64(RULE_ELEMENTS / max_i64(shape_count(&one), 1), 1);

    for (int64_t first = 0; first < images; first += most) {
        int64_t count = min_i64(most, images - first);
        run.input.shape.sizes[IMAGE_BATCH] = run.output.shape.sizes[IMAGE_BATCH] = count;
        TRY(visit(call, &run, context));
        run.input.offset += count * run.input.strides[IMAGE_BATCH];
        run.output.offset += count * run.output.strides[IMAGE_BATCH];
    }
    return CLARION_OK;
}

/* Along one axis, some of the image and where it goes in the padded copy. */
typedef struct segment {
    progression from, to;
} segment;

/* A sparse axis has a segment for each window or each kernel element, whichever are fewer. */
static int64_t count_segments(const image_run *run, const clarion_window *w, size_t i)
{
    int64_t windows = run->output.shape.sizes[IMAGE_Y + i];
    return padded_axis_of(run, w, i).is_sparse ? min_i64(windows, w->kernel[i]) : 1;
}

/* Its count is at most 0 if it lies wholly in the padding. */
static segment segment_of(const image_run *run, const clarion_window *w, size_t i, int64_t index)
{
    padded_axis axis = padded_axis_of(run, w, i);
    int64_t size = run->input.shape.sizes[IMAGE_Y + i];
    if (!axis.is_sparse) {
        int64_t count = min_i64(size, axis.size - w->before[i]);
        return (segment){{0, 1, count}, {w->before[i], 1, count}};
    }
    clarion_window_axis line = axis_of_window(w, i);
    tap_run t = tap_run_of(&line, run->output.shape.sizes[IMAGE_Y + i], size, index);
    return (segment){t.positions,
                     {t.windows.first * axis.window_step + t.taps.first,
                      t.windows.step * axis.window_step + t.taps.step, t.positions.count}};
}

static layout with_pixels(layout l, progression y, progression x)
{
    l = layout_along(&l, IMAGE_Y, y);
    return layout_along(&l, IMAGE_X, x);
}

static clarion_status copy_into_padding(clarion_device *device, const image_run *run,
                                        const clarion_window *w, const clarion_tensor *padded)
{
    for (int64_t i = 0; i < count_segments(run, w, 0); i++) {
        segment y = segment_of(run, w, 0, i);
        for (int64_t j = 0; y.from.count > 0 && j < count_segments(run, w, 1); j++) {
            segment x = segment_of(run, w, 1, j);
            if (x.from.count <= 0)
                continue;
            layout from = with_pixels(run->input, y.from, x.from);
            layout to = with_pixels(padded->layout, y.to, x.to);
            TRY(copy_between(device, padded, &to, run->x, &from));
        }
    }
    return CLARION_OK;
}

static bool needs_padding(const image_run *run, const clarion_window *w)
{
    for (size_t i = 0; i < 2; i++) {
        padded_axis axis = padded_axis_of(run, w, i);
        if (w->before[i] > 0 || axis.is_sparse || axis.size > run->input.shape.sizes[IMAGE_Y + i])
            return true;
    }
    return false;
}

clarion_tensor *rule_windows(rule *r, const image_run *run, const clarion_window *window,
                             double fill)
{
    clarion_tensor *image = run->x;
    layout windows = run->input;
    if (needs_padding(run, window) || shape_count(&run->input.shape) == 0) {
        shape s = padded_shape(run, window);
        image = rule_create(r, run->x->dtype, &s);
        windows = layout_row_major(&s);
        RULE_STEP(r, tensor_fill(r->device, image, clarion_scalar_float(fill)));
        if (shape_count(&run->input.shape) > 0)
            RULE_STEP(r, copy_into_padding(r->device, run, window, image));
    }

    windows.shape.rank = IMAGE_RANK + 2;
    for (size_t i = 0; i < 2; i++) {
        padded_axis axis = padded_axis_of(run, window, i);
        int64_t stride = windows.strides[IMAGE_Y + i];
        int64_t count = run->output.shape.sizes[IMAGE_Y + i];
        windows.shape.sizes[IMAGE_Y + i] = count;
        windows.strides[IMAGE_Y + i] = count > 1 ? stride * axis.window_step : 0;
        windows.shape.sizes[IMAGE_RANK + i] = window->kernel[i];
        windows.strides[IMAGE_RANK + i] = window->kernel[i] > 1 ? stride * axis.element_step : 0;
    }
    return rule_view(r, image, &windows);
}
