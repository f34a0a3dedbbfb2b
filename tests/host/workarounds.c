/* Which drivers get which workarounds. The table is linked in, so no driver is needed. */
#include <stdio.h>

#include "harness/harness.h"
#include "opencl/runtime/devices.h"

#define HAS(name) (1U << WORKAROUND_##name)
#define ANY_RUSTICL                                                                                \
    (HAS(DEFER_RELEASE) | HAS(TRUST_F16) | HAS(PLAIN_INLINE) | HAS(DECLARE_SUB_GROUPS))
#define OLD_RUSTICL (ANY_RUSTICL | HAS(WAIT_FOR_MARKER) | HAS(CLEAR_ARGUMENTS))

#define RUSTICL "rusticl, OpenCL 3.0"
#define RADEON "AMD Radeon RX 7900 XTX (radeonsi, navi31, ACO)"
#define POCL(release) "Portable Computing Language, OpenCL 3.0 PoCL " release "  Linux"

static const struct identity {
    const char *platform, *name, *version, *driver;
    unsigned wanted;
} identities[] = {
    {RUSTICL, "llvmpipe (LLVM 15.0.6)", "", "22.3.6",
     (OLD_RUSTICL & ~HAS(PLAIN_INLINE)) | HAS(SHORT_LOOPS)},
    {RUSTICL, "zink Vulkan 1.4(llvmpipe)", "", "26.1.6-1~bpo13+1",
     ANY_RUSTICL | HAS(SHORT_LOOPS) | HAS(FIXED_LOCAL_SIZE) | HAS(SPARE_MEMORY) |
         HAS(MASK_NULL_LOADS)},
    {RUSTICL, RADEON, "", "9.2.0", OLD_RUSTICL},
    {RUSTICL, RADEON, "", "24.3.4", OLD_RUSTICL},
    {RUSTICL, RADEON, "", "25.0.0-devel (git-0123456789)", OLD_RUSTICL},
    {RUSTICL, RADEON, "", "25.0.7-2+deb13u1", ANY_RUSTICL},
    {RUSTICL, RADEON, "", "25.1.0-devel", ANY_RUSTICL},
    {RUSTICL, RADEON, "", "", OLD_RUSTICL},
    {RUSTICL, RADEON, "", "26", OLD_RUSTICL},
    {RUSTICL, RADEON, "", "26.x", OLD_RUSTICL},
    {RUSTICL, RADEON, "", "99999999999999999999.0", OLD_RUSTICL},
    {"Oclgrind, OpenCL 1.2", "Oclgrind Simulator", "", "Oclgrind 21.10",
     HAS(NO_OPTIMISER) | HAS(AVOID_FLUSH)},
    {POCL("3.1+debian"), "pthread", "PoCL HSTR: pthread-x86_64-pc", "3.1",
     HAS(SKIP_POCL_HEADER) | HAS(IDLE_LAUNCH)},
    {POCL("3.1+debian"), "pthread", "PoCL HSTR: pthread-aarch64", "3.1", HAS(IDLE_LAUNCH)},
    {POCL("7.1"), "cpu", "PoCL HSTR: cpu-x86_64-pc", "7.1", HAS(IDLE_LAUNCH)},
    {"AMD Accelerated Parallel Processing, OpenCL 2.1", "gfx1100", "", "3581.0 (HSA1.1,LC)", 0},
};

START_TEST(a_driver_gets_its_workarounds_and_no_others)
{
    const struct identity *row = &identities[_i];
    device_facts d = {0};
    snprintf(d.platform, sizeof d.platform, "%s", row->platform);
    snprintf(d.name, sizeof d.name, "%s", row->name);
    snprintf(d.version, sizeof d.version, "%s", row->version);
    snprintf(d.driver, sizeof d.driver, "%s", row->driver);
    for (workaround w = 0; w < WORKAROUND_COUNT; w++)
        ck_assert_msg(workaround_applies(w, &d) == (row->wanted >> w & 1),
                      "%s, version '%s': wrong about whether %s", row->name, row->driver,
                      workaround_reason(w));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("workarounds");
    TCase *table = tcase_create("table");
    suite_add_tcase(suite, table);
    ADD_TABLE_TEST(table, a_driver_gets_its_workarounds_and_no_others, identities);
    return suite;
}
