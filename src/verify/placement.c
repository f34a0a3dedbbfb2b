#include "verify/placement.h"

#include <inttypes.h>
#include <string.h>

#include "core/overlap.h"
#include "verify/family.h"

/* More than the widest vector, so that a whole stray store lands on guards. */
enum { GUARD_ELEMENTS = 70, MAX_PADDING = 3, MAX_PADDED_AXES = 3 };

static void shuffle(rng *r, size_t *order, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        size_t other = (size_t)random_between(r, 0, (int64_t)i);
        size_t moved = order[other];
        order[other] = order[i];
        order[i] = moved;
    }
}

/* Lay the axes out in any order and direction, `step` apart at the least, some with padding. */
static void draw_strides(rng *r, layout *l, int64_t step, bool may_repeat)
{
    size_t order[MAX_RANK];
    for (size_t i = 0; i < l->shape.rank; i++)
        order[i] = l->shape.rank - 1 - i;
    if (random_one_in(r, 2))
        shuffle(r, order, l->shape.rank);

    for (size_t i = 0; i < l->shape.rank; i++) {
        size_t axis = order[i];
        if (may_repeat && random_one_in(r, 6)) {
            l->strides[axis] = 0;
            continue;
        }
        l->strides[axis] = random_one_in(r, 4) ? -step : step;
        step *= max_i64(l->shape.sizes[axis], 1);
        if (i < MAX_PADDED_AXES && random_one_in(r, 2))
            step += random_between(r, 1, MAX_PADDING);
    }
}

static extent extent_of(const layout *l)
{
    extent span = {l->offset, 0};
    if (shape_count(&l->shape) > 0)
        (void)layout_extent(l, &span);
    return span;
}

static layout draw_layout(verify_case *c, const shape *s, bool is_input)
{
    rng *r = &c->random;
    layout l = layout_row_major(s);
    if (c->plan.layout == LAYOUT_STRIDED)
        draw_strides(r, &l, random_between(r, 2, 3), false);
    else if (c->plan.layout == LAYOUT_MIXED && !random_one_in(r, 4))
        draw_strides(r, &l, random_one_in(r, 4) ? 2 : 1, is_input && !c->in_place);

    /* One start in four is aligned for any vector, since a kernel may treat that case apart. */
    bool is_aligned = c->is_aligned || random_one_in(r, 4);
    int64_t start = is_aligned ? 128 : GUARD_ELEMENTS + random_between(r, 0, 16);
    l.offset = start - extent_of(&l).first;
    return l;
}

static void reserve(placement *p, const placed_tensor *place)
{
    extent span = extent_of(&place->layout);
    int64_t *size = &p->buffers[place->buffer].image.shape.sizes[0];
    *size = max_i64(*size, span.first + span.count + GUARD_ELEMENTS);
}

static placed_tensor place_apart(placement *p, verify_case *c, const host_tensor *t, bool is_input)
{
    p->buffers[p->buffer_count].image = (host_tensor){.dtype = t->dtype, .shape = {.rank = 1}};
    return (placed_tensor){p->buffer_count++, draw_layout(c, &t->shape, is_input)};
}

static bool can_share(const placement *p, const verify_case *c, size_t input, const host_tensor *t)
{
    return input < c->input_count && p->inputs[input].buffer != NO_BUFFER &&
           c->inputs[input].dtype == t->dtype && !p->buffers[p->inputs[input].buffer].has_output;
}

static bool can_replace(const placement *p, const verify_case *c, size_t input,
                        const host_tensor *t)
{
    return can_share(p, c, input, t) && shape_equal(&c->inputs[input].shape, &t->shape) &&
           !layout_may_overlap_itself(&p->inputs[input].layout);
}

static placed_tensor place_output(placement *p, verify_case *c, size_t output, const host_tensor *t)
{
    if (c->in_place && can_replace(p, c, output, t))
        return p->inputs[output];
    const verify_family *family = family_find(c->plan.op);
    size_t updated = family ? family->updates[output] : 0;
    if (updated && can_replace(p, c, updated, t) && !random_one_in(&c->random, 4))
        return p->inputs[updated];
    if (updated)
        return place_apart(p, c, t, false);

    size_t input = (size_t)random_between(&c->random, 0, max_i64((int64_t)c->input_count - 1, 0));
    int64_t choice = c->in_place ? 0 : random_between(&c->random, 0, 7);
    if (choice == 1 && c->plan.layout != LAYOUT_STRIDED)
        return (placed_tensor){.buffer = NO_BUFFER};
    if ((choice == 2 || choice == 3) && can_replace(p, c, input, t))
        return p->inputs[input];
    if (choice == 4 && c->plan.layout != LAYOUT_STRIDED && can_share(p, c, input, t))
        return (placed_tensor){p->inputs[input].buffer, draw_layout(c, &t->shape, false)};
    return place_apart(p, c, t, false);
}

/*
 * Float guards are NaNs, which spoil whatever reads them. Each buffer's have their own payload, so
 * that a guard which is copied to another buffer shows.
 */
static void fill_with_guards(verify_case *c, host_tensor *image, int buffer)
{
    *image = case_tensor(c, image->dtype, &image->shape);
    size_t part_size = (size_t)dtype_size(dtype_part(image->dtype));
    for (size_t i = 0; i < host_bytes(image); i++) {
        if (image->dtype == CLARION_BOOL)
            image->data[i] = (char)random_one_in(&c->random, 2);
        else
            image->data[i] = (char)(i % part_size ? 0xff : 0xc5 + buffer);
    }
}

static void store_input(const placement *p, const placed_tensor *place, const host_tensor *input)
{
    const host_tensor *image = &p->buffers[place->buffer].image;
    size_t size = (size_t)dtype_size(input->dtype);
    for (int64_t i = 0; i < input->count; i++)
        memcpy(host_element(image, layout_offset(&place->layout, i)), host_element(input, i), size);
    if (!layout_may_overlap_itself(&place->layout))
        return;
    for (int64_t i = 0; i < input->count; i++)
        memcpy(host_element(input, i), host_element(image, layout_offset(&place->layout, i)), size);
}

void placement_draw(placement *p, verify_case *c, const host_tensor *outputs)
{
    *p = (placement){0};
    for (size_t i = 0; i < MAX_CASE_INPUTS; i++) {
        p->inputs[i].buffer = NO_BUFFER;
        if (!host_is_present(&c->inputs[i]) || c->inputs[i].is_scalar)
            continue;
        p->inputs[i] = place_apart(p, c, &c->inputs[i], true);
        reserve(p, &p->inputs[i]);
    }
    for (size_t i = 0; i < MAX_CASE_OUTPUTS; i++) {
        p->outputs[i].buffer = NO_BUFFER;
        if (host_is_present(&outputs[i]))
            p->outputs[i] = place_output(p, c, i, &outputs[i]);
        if (p->outputs[i].buffer == NO_BUFFER)
            continue;
        p->buffers[p->outputs[i].buffer].has_output = true;
        reserve(p, &p->outputs[i]);
    }

    for (int i = 0; i < p->buffer_count; i++)
        fill_with_guards(c, &p->buffers[i].image, i);
    for (size_t i = 0; i < c->input_count && !c->overflowed; i++)
        if (p->inputs[i].buffer != NO_BUFFER)
            store_input(p, &p->inputs[i], &c->inputs[i]);
}

clarion_status placement_upload(placement *p, clarion_device *device)
{
    for (int i = 0; i < p->buffer_count; i++)
        TRY(host_upload(&p->buffers[i].image, device, &p->buffers[i].whole));
    return CLARION_OK;
}

void placement_release(placement *p)
{
    for (int i = 0; i < p->buffer_count; i++) {
        clarion_tensor_release(p->buffers[i].whole);
        p->buffers[i].whole = NULL;
    }
}

clarion_status placement_view(const placement *p, const placed_tensor *place, clarion_tensor **view)
{
    const layout *l = &place->layout;
    return clarion_tensor_view(p->buffers[place->buffer].whole, l->shape.sizes, l->strides,
                               l->shape.rank, l->offset, view);
}

/* Put the old bytes back where an output was written, which leaves only what should not differ. */
static void undo_outputs(const placement *p, int buffer, const host_tensor *after)
{
    for (size_t k = 0; k < MAX_CASE_OUTPUTS; k++) {
        const layout *l = &p->outputs[k].layout;
        for (int64_t i = p->outputs[k].buffer == buffer ? shape_count(&l->shape) : 0; i-- > 0;) {
            int64_t at = layout_offset(l, i);
            memcpy(host_element(after, at), host_element(&p->buffers[buffer].image, at),
                   (size_t)dtype_size(after->dtype));
        }
    }
}

static bool buffer_is_intact(const placement *p, int buffer, verify_case *c, clarion_device *device,
                             clarion_message *failure)
{
    const host_tensor *before = &p->buffers[buffer].image;
    host_tensor after = case_tensor(c, before->dtype, &before->shape);
    if (clarion_tensor_read(device, p->buffers[buffer].whole, after.data, host_bytes(&after)))
        return FAIL(failure, false, "reading buffer %d: %s", buffer, clarion_last_error());

    undo_outputs(p, buffer, &after);
    for (size_t byte = 0; byte < host_bytes(&after); byte++) {
        if (after.data[byte] == before->data[byte])
            continue;
        int64_t at = (int64_t)byte / dtype_size(after.dtype);
        return FAIL(failure, false,
                    "element %" PRId64 " of buffer %d belongs to no output, but became %s", at,
                    buffer, format_scalar(host_get(&after, at)).text);
    }
    return true;
}

bool placement_is_intact(const placement *p, verify_case *c, clarion_device *device,
                         clarion_message *failure)
{
    for (int i = 0; i < p->buffer_count; i++)
        if (!buffer_is_intact(p, i, c, device, failure))
            return false;
    return true;
}
