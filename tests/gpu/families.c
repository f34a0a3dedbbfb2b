/* Which GPUs get which profile. The table is linked in, so no driver is needed. */
#include <stdio.h>

#include "harness/harness.h"
#include "opencl/runtime/profile.h"

static const struct identity {
    uint32_t vendor_id;
    const char *name, *profile;
} gpus[] = {
    {0x1002, "AMD Radeon RX 7900 XTX (radeonsi, navi31, ACO, DRM 3.54)", "amd-rdna"},
    {0x1002, "AMD Radeon 780M (radeonsi, phoenix, LLVM 19.1.7, DRM 3.61)", "amd-rdna"},
    {0x1002, "gfx1010:xnack-", "amd-rdna"},
    {0x1002, "gfx1201", "amd-rdna"},
    {0x1002, "gfx90c:xnack-", "amd-gcn"},
    {0x1002, "Ellesmere", "amd-gcn"},
    {0x8086, "Intel(R) Iris(R) Xe Graphics", "intel-xe"},
    {0x8086, "Intel(R) UHD Graphics 770", "intel-xe"},
    {0x8086, "Intel(R) Arc(TM) B580 Graphics", "intel-xe"},
    {0x8086, "Mesa Intel(R) UHD Graphics 620 (KBL GT2)", "intel-gen9"},
    {0x8086, "Intel(R) Xeon(R) Graphics P530", "intel-gen9"},
    {0x5143, "FD740", "adreno"},
    {0xBF4D3C4B, "QUALCOMM Adreno(TM) 740", "adreno"},
    {0x13B5, "Mali-G610 MC4 (Panfrost)", "mali"},
    {0xA8670000, "Mali-G610 r0p0", "mali"},
    {0x10DE, "NVIDIA GeForce GTX 1060", "nvidia"},
    {0x1010, "PowerVR B-Series BXE-4-32", "generic"},
    {0x106B, "Another vendor's Arc or navi", "generic"},
    {0, "", "generic"},
};

static const char *profile_name(clarion_device_kind kind, uint32_t vendor_id, const char *name)
{
    device_facts d = {.info.kind = kind, .vendor_id = vendor_id};
    snprintf(d.name, sizeof d.name, "%s", name);
    return profile_of(&d)->name;
}

START_TEST(a_gpu_gets_the_profile_of_its_family)
{
    const struct identity *gpu = &gpus[_i];
    ck_assert_str_eq(profile_name(CLARION_DEVICE_DISCRETE_GPU, gpu->vendor_id, gpu->name),
                     gpu->profile);
}
END_TEST

START_TEST(a_vendors_cpu_is_not_its_gpu)
{
    ck_assert_str_eq(profile_name(CLARION_DEVICE_CPU, 0x8086, "Intel(R) Core(TM) i7"), "generic");
}
END_TEST

START_TEST(an_unknown_gpu_gets_the_smallest_register_budget)
{
    const gpu_profile *generic = profile_of(&(device_facts){0});
    ck_assert_int_le(generic->register_bytes, profile_at((size_t)_i)->register_bytes);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("families");
    TCase *families = test_case_add(suite, "families");
    ADD_TABLE_TEST(families, a_gpu_gets_the_profile_of_its_family, gpus);
    tcase_add_test(families, a_vendors_cpu_is_not_its_gpu);
    tcase_add_loop_test(families, an_unknown_gpu_gets_the_smallest_register_budget, 0,
                        PROFILE_COUNT);
    return suite;
}
