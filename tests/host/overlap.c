/* Outputs that overlap inputs, and the layout arithmetic behind that, against brute force. */
#include <string.h>

#include "core/overlap.h"
#include "harness/support.h"
#include "verify/random.h"

enum { BUFFER_SIZE = 256, DRAWS = 100000 };

static rng source;

static int64_t draw(int64_t low, int64_t high)
{
    return random_between(&source, low, high);
}

static int64_t place_of(const layout *l, int64_t position)
{
    int64_t place = l->offset;
    for (size_t axis = l->shape.rank; axis-- > 0; position /= l->shape.sizes[axis])
        place += position % l->shape.sizes[axis] * l->strides[axis];
    return place;
}

/* It lies within BUFFER_SIZE elements. Axes often continue their neighbours, so that they merge. */
static layout draw_layout(void)
{
    layout l = {.shape.rank = (size_t)draw(0, 3), .offset = BUFFER_SIZE / 2 + draw(-8, 8)};
    for (size_t axis = l.shape.rank; axis-- > 0;) {
        int64_t whole = axis + 1 < l.shape.rank ? l.strides[axis + 1] * l.shape.sizes[axis + 1] : 1;
        l.shape.sizes[axis] = draw(1, 4);
        l.strides[axis] = draw(0, 1) && abs_i64(whole) <= 12 ? whole : draw(-12, 12);
    }
    return l;
}

/* Add one at each of the layout's places. True if one was taken already. */
static bool mark(const layout *l, int *counts)
{
    bool repeats = false;
    for (int64_t i = 0; i < shape_count(&l->shape); i++)
        repeats |= counts[place_of(l, i)]++ > 0;
    return repeats;
}

static clarion_message describe(const layout *l)
{
    clarion_message text;
    message_set(&text, "%s by %s from %d", format_shape(&l->shape).text,
                format_list(l->strides, l->shape.rank).text, (int)l->offset);
    return text;
}

START_TEST(overlap_of_small_layouts_is_exact)
{
    source.state = test_seed();
    for (int i = 0; i < DRAWS; i++) {
        layout a = draw_layout();
        layout b = draw_layout();
        int counts[BUFFER_SIZE] = {0};
        if (layout_may_overlap_itself(&a) != mark(&a, counts))
            ck_abort_msg("%s with itself", describe(&a).text);

        bool shared = false;
        for (int64_t k = 0; k < shape_count(&b.shape); k++)
            shared |= counts[place_of(&b, k)] > 0;
        if (layouts_may_overlap(&a, &b) != shared)
            ck_abort_msg("%s with %s", describe(&a).text, describe(&b).text);
    }
}
END_TEST

static shape draw_shape_of(int64_t count)
{
    shape s = {.rank = (size_t)draw(1, 4)};
    for (size_t axis = 1; axis < s.rank; axis++) {
        int64_t size = draw(1, 6);
        s.sizes[axis] = count % size == 0 ? size : 1;
        count /= s.sizes[axis];
    }
    s.sizes[0] = count;
    return s;
}

static bool same_places(const layout *a, const layout *b)
{
    for (int64_t i = 0; i < shape_count(&a->shape); i++)
        if (place_of(a, i) != place_of(b, i))
            return false;
    return true;
}

/* A stride can only be the distance to the first step along its axis. */
static bool view_exists(const layout *from, const shape *to)
{
    layout only = {.shape = *to, .offset = from->offset};
    int64_t step = 1;
    for (size_t axis = to->rank; axis-- > 0; step *= to->sizes[axis])
        only.strides[axis] = to->sizes[axis] > 1 ? place_of(from, step) - from->offset : 0;
    return same_places(from, &only);
}

START_TEST(reshape_finds_a_view_whenever_there_is_one)
{
    source.state = test_seed();
    for (int i = 0; i < DRAWS; i++) {
        layout from = draw_layout();
        shape to = draw_shape_of(shape_count(&from.shape));
        layout view;
        bool found = layout_reshape(&from, &to, &view);
        if (found != view_exists(&from, &to) ||
            (found && !(shape_equal(&view.shape, &to) && same_places(&from, &view))))
            ck_abort_msg("%s as %s", describe(&from).text, format_shape(&to).text);
    }
}
END_TEST

START_TEST(an_output_may_overlap_its_inputs)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *b = tensor_of(device, "f32[2,2] 1 2 5 7");
    ASSERT_OK(clarion_add(device, b, view_of(b, "2,2", "1,2", 0), &b));
    ASSERT_TENSOR(device, b, "f32[2,2] 2 7 7 14", 0);
    ASSERT_OK(clarion_add(device, b, view_of(b, "2", "1", 0), &b));
    ASSERT_TENSOR(device, b, "f32[2,2] 4 14 9 21", 0);

    clarion_tensor *row = tensor_of(device, "f32 1 2 3 4 5");
    clarion_tensor *tail = view_of(row, "4", "1", 1);
    ASSERT_OK(clarion_neg(device, view_of(row, "4", "1", 0), &tail));
    ASSERT_TENSOR(device, row, "f32 1 -1 -2 -3 -4", 0);
}
END_TEST

START_TEST(an_output_may_overlap_neither_itself_nor_another)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *x = tensor_of(device, "f32[2,2] 1");
    clarion_tensor *base = tensor_of(device, "f32[7] 9");
    clarion_tensor *folded = view_of(base, "2,2", "1,1", 0);
    ASSERT_FAILS(clarion_neg(device, x, &folded), CLARION_ERR_VALUE, "overlap");

    clarion_expression *pair = NULL;
    clarion_tensor *outputs[] = {view_of(base, "2,2", "2,1", 0), view_of(base, "2,2", "2,1", 3)};
    ASSERT_OK(clarion_expression_parse("x + 1, x + 2", &pair));
    clarion_status status = clarion_expression_run(device, pair, &x, 1, outputs, 2);
    clarion_expression_release(pair);
    ASSERT_FAILS(status, CLARION_ERR_VALUE, "overlap");
    ASSERT_TENSOR(device, base, "f32[7] 9", 0);
}
END_TEST

START_TEST(in_place_calls_and_interleaved_slices_take_no_temporary)
{
    clarion_device *device = backend_device(_i);
    /* Positions, then key or value, heads and channels. */
    clarion_tensor *cache = tensor_of(device, "f32[512,2,8,64] 3");
    clarion_tensor *keys = view_of(cache, "512,8,64", "1024,64,1", 0);
    clarion_tensor *values = view_of(cache, "512,8,64", "1024,64,1", 512);
    clarion_tensor *shifted = view_of(cache, "512,8,64", "1024,64,1", 1);

    uint64_t requests = usage_of(device).requests;
    ASSERT_OK(clarion_add(device, cache, cache, &cache));
    ASSERT_OK(clarion_neg(device, keys, &values));
    ASSERT_OK(clarion_softmax(device, keys, -1, &keys));
    ck_assert_uint_eq(usage_of(device).requests, requests);
    ASSERT_TENSOR(device, values, "f32[512,8,64] -6", 0);
    ASSERT_TENSOR(device, keys, "f32[512,8,64] 0.015625", 1);

    requests = usage_of(device).requests;
    ASSERT_OK(clarion_neg(device, keys, &shifted));
    ck_assert_uint_gt(usage_of(device).requests, requests);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("overlap");
    TCase *layouts = test_case_add(suite, "layouts");
    tcase_add_test(layouts, overlap_of_small_layouts_is_exact);
    tcase_add_test(layouts, reshape_finds_a_view_whenever_there_is_one);

    TCase *calls = test_case_add(suite, "calls");
    tcase_add_loop_test(calls, an_output_may_overlap_its_inputs, 0, BACKEND_COUNT);
    tcase_add_loop_test(calls, an_output_may_overlap_neither_itself_nor_another, 0, BACKEND_COUNT);
    tcase_add_loop_test(calls, in_place_calls_and_interleaved_slices_take_no_temporary, 0,
                        BACKEND_COUNT);
    return suite;
}
