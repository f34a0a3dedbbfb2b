#include "harness/harness.h"

static const struct {
    const char *name;
    const char *selector;
    const char *options[2];
} targets[TARGET_COUNT] = {
    [ON_CPU_SCHEDULE] = {"the cpu schedule", NULL, {"schedule=cpu"}},
    [ON_GPU_SCHEDULE] = {"the gpu schedule", NULL, {"schedule=gpu"}},
    [ON_REFERENCE] = {"the reference", "reference", {"primitives_only=false"}},
    [ON_REFERENCE_RULES] = {"the reference's primitives", "reference", {"primitives_only=true"}},
    [ON_RULES] = {"the device's primitives", NULL, {"primitives_only=true"}},
};

static clarion_device *devices[TARGET_COUNT];

clarion_device *test_device(test_target target)
{
    if (!devices[target])
        ASSERT_OK(clarion_device_open(targets[target].selector, targets[target].options,
                                      &devices[target]));
    return devices[target];
}

const char *test_target_name(test_target target)
{
    return targets[target].name;
}

bool test_device_has(test_target target, clarion_dtype dtype)
{
    return dtype_in(dtype, clarion_device_get_info(test_device(target))->dtypes);
}

void harness_settle_devices(void)
{
    for (int i = 0; i < TARGET_COUNT; i++)
        if (devices[i])
            (void)clarion_device_sync(devices[i]);
}

void harness_close_devices(void)
{
    for (int i = 0; i < TARGET_COUNT; i++) {
        clarion_device_release(devices[i]);
        devices[i] = NULL;
    }
}

void begin_case(verify_case *c, test_target target, const char *op_name, clarion_dtype dtype,
                verify_layout arrangement, unsigned draw)
{
    verify_plan plan = {.dtype = dtype, .layout = arrangement};
    ASSERT_OK(clarion_op_find(op_name, &plan.op));
    case_begin(c, test_device(target), &plan, test_seed(), draw);
}

void assert_case(test_target target, verify_case *c)
{
    verifier v = {.device = test_device(target), .reference = test_device(ON_REFERENCE)};
    clarion_message failure;
    bool passed = verify_case_passes(&v, c, &failure);
    case_end(c);
    if (!passed)
        ck_abort_msg("on %s: %s", test_target_name(target), failure.text);
}
