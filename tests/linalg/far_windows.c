/* Windows, padding, strides and dilations that are far larger than the image. */
#include "harness/harness.h"

#define ROW_OF_3 "f32[1,1,1,3] 1 2 6"
#define SQUARE "f32[1,1,2,2] 1 2 3 6"

/* A padded copy of any of these images would take gigabytes. */
/* clang-format off */
static const example examples[] = {
    ROW("EfficientNet's pool", "avg_pool2d kernel=1280 ceil_mode=true", "f32[1,1280,1,1] 3", 0,
        "f32[1,1280,7,7] 3"),
    ROW("the greatest window", "max_pool2d kernel=2147483647 ceil_mode=true", "f32[1,1,1,1] 6", 0,
        SQUARE),
    ROW("every window holds the image",
        "avg_pool2d kernel=200001 stride=1 padding=100000 count_include_pad=false",
        "f32[1,1,2,2] 3", 0, SQUARE),
    ROW("and the padding counts", "avg_pool2d kernel=131072 stride=1 padding=65535",
        "f32[1,1,1,1] 6.984919309616089e-10", 0, SQUARE),
    ROW("windows that meet within the image", "max_pool2d kernel=1000000 padding=999999",
        "f32[1,1,2,2] -1 -2 nan -6", 0, "f32[1,1,2,2] -1 -2 nan -6"),
    ROW("an infinity stays in its window",
        "avg_pool2d kernel=1000000 padding=999999 count_include_pad=false",
        "f32[1,1,2,2] inf 2 3 6", 0, "f32[1,1,2,2] inf 2 3 6"),
    ROW("far along one axis only",
        "avg_pool2d kernel=2000000001,2 stride=1 padding=1000000000,0 count_include_pad=false",
        "f32[1,1,1,2] 1.5 4", 0, ROW_OF_3),
    ROW("a far dilation", "conv2d dilation=1000000000 padding=1000000000",
        "f32[1,1,2,2] 5 10 15 30", 0, SQUARE, "f32[1,1,3,3] 1 2 3 4 5 6 7 8 9"),
    ROW("a far stride", "conv2d stride=1000000000 padding=1000000000,1000000000,1000000000,0",
        "f32[1,1,3,2] 0 0 0 6321 0 0", 0, SQUARE, "f32[1,1,2,2] 1 10 100 1000"),
    ROW("windows that miss the image", "conv2d stride=2000000000 padding=1000000000",
        "f32[1,1,2,2] 7", 0, SQUARE, "f32[1,1,1,1] 1", "f32 7"),
    ROW("far padding is multiplied too", "conv2d dilation=1000000000 padding=0,0,1000000000,0",
        "f32[1,1,1,3] nan", 0, ROW_OF_3, "f32[1,1,2,1] 1 inf"),
    ROW("nothing but padding", "conv2d stride=100000 padding=100000", "f32[1,1,2,2] 7", 0,
        "f32[1,1,0,0]", "f32[1,1,1,1] 1", "f32 7"),
};
/* clang-format on */

static uint64_t bytes_in_use_at_most(clarion_device *device)
{
    clarion_memory_usage usage = {.size = sizeof usage};
    ASSERT_OK(clarion_device_memory_usage(device, &usage));
    return usage.peak_bytes;
}

START_TEST(far_window)
{
    enum { MOST_BYTES = 4 << 20 };
    for (int target = 0; target < CHEAP_COUNT; target++) {
        /* The schedules take turns, since the rules are the same in both. */
        if (target == _i % SCHEDULE_COUNT && !test_is_wide())
            continue;
        assert_example((test_target)target, &examples[_i]);
        ck_assert_uint_le(bytes_in_use_at_most(test_device((test_target)target)), MOST_BYTES);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("far windows");
    ADD_TABLE_TEST(test_case_add(suite, "examples"), far_window, examples);
    return suite;
}
