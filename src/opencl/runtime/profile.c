#include "opencl/runtime/profile.h"

#include <string.h>

enum { AMD_RDNA, AMD_GCN, INTEL_XE, INTEL_GEN9, ADRENO, MALI, NVIDIA, GENERIC };

/*
 * Intel's compute unit is one execution unit, with 7 or 8 threads. Each has 128 registers, which
 * its 8 to 32 work-items share. The compiler chooses that width, and spills only at the least.
 * Mali has 64 registers, and Panfrost 26.1 crashes on a store of 16 bytes as bytes.
 */
/* clang-format off */
static const gpu_profile profiles[PROFILE_COUNT] = {
    /*               name       SIMD  register  resident  local   thin  max    tile  mask
                                      bytes     items     memory  rows  lanes  sums  registers */
    [AMD_RDNA]   = {"amd-rdna",   64,  512,      2048,     true,   16,   16,    64,   true},
    [AMD_GCN]    = {"amd-gcn",    64,  512,      2048,     true,   16,   16,    32,   true},
    [INTEL_XE]   = {"intel-xe",   16,  384,       256,     true,    8,   16,    32,   true},
    [INTEL_GEN9] = {"intel-gen9", 16,  320,       256,     true,    8,   16,    32,   true},
    [ADRENO]     = {"adreno",    128,  256,      2048,     false,   8,    4,    32,   true},
    [MALI]       = {"mali",       16,  256,      1024,     false,   2,    4,    16,   false},
    [NVIDIA]     = {"nvidia",     32,  512,      2048,     true,   16,   16,    64,   true},
    [GENERIC]    = {"generic",    64,  256,      2048,     true,    4,   16,    32,   true},
};

enum { AMD_ID = 0x1002, NVIDIA_ID = 0x10DE, ARM_ID = 0x13B5, QUALCOMM_ID = 0x5143, INTEL_ID = 0x8086 };

#define WORDS(...) (const char *const[]){__VA_ARGS__, NULL}

/* The first row that matches counts. Each vendor's last is its most cautious. */
static const struct family {
    uint32_t vendor_id;
    int profile;
    const char *const *words; /* One must be in the device's name. NULL matches any. */
} families[] = {
    /* AMD's drivers give a chip's gfx number, and Mesa that or its code name. */
    {AMD_ID, AMD_RDNA, WORDS("gfx1", "navi", "vangogh", "rembrandt", "raphael", "phoenix", "strix")},
    {AMD_ID, AMD_GCN, NULL},
    {INTEL_ID, INTEL_XE, WORDS("Xe ", "Arc", "UHD Graphics 7", "Data Center",
                               "Intel(R) Graphics")},
    {INTEL_ID, INTEL_GEN9, NULL},
    {QUALCOMM_ID, ADRENO, NULL},
    {ARM_ID, MALI, NULL},
    {NVIDIA_ID, NVIDIA, NULL},
    /* These vendors' own drivers do not report the vendor's id. */
    {0, ADRENO, WORDS("Adreno")},
    {0, MALI, WORDS("Mali", "Immortalis")},
};
/* clang-format on */

static bool is_of_family(const device_facts *device, const struct family *family)
{
    if (family->vendor_id && family->vendor_id != device->vendor_id)
        return false;
    for (const char *const *word = family->words; word && *word; word++)
        if (strstr(device->name, *word))
            return true;
    return !family->words;
}

const gpu_profile *profile_of(const device_facts *device)
{
    for (size_t i = 0; device->info.kind != CLARION_DEVICE_CPU && i < COUNT_OF(families); i++)
        if (is_of_family(device, &families[i]))
            return &profiles[families[i].profile];
    return &profiles[GENERIC];
}

const gpu_profile *profile_at(size_t index)
{
    return &profiles[index];
}
