/*
 * Devices whose square roots are missing or rough. Only programs with cl/math/real/roots.cl are
 * changed: tests/math/devices.sh checks that no other file names a built-in root.
 */
#include "layer/layer.h"

#define REDEFINE(name, replacement) "#undef " #name "\n#define " #name " " #replacement "\n"
#define REMOVE(name) REDEFINE(name, this_device_has_no_##name)

/* clang-format off */

/* Any use of a root fails to compile, and so does a built-in that would be made from one. */
const imitation no_roots = {
    .name = "no-roots",
    .word = "op_sqrt",
    .prefix =
        REMOVE(sqrt) REMOVE(native_sqrt) REMOVE(half_sqrt) REMOVE(__builtin_sqrt)
        REMOVE(rsqrt) REMOVE(native_rsqrt) REMOVE(half_rsqrt) REMOVE(__builtin_sqrtf)
        REMOVE(hypot) REMOVE(asin) REMOVE(acos) REMOVE(asinh) REMOVE(acosh)
        "#undef length\n#undef distance\n#undef normalize\n"
        "#define length(x) this_device_has_no_length(x)\n"
        "#define distance(x, y) this_device_has_no_distance(x, y)\n"
        "#define normalize(x) this_device_has_no_normalize(x)\n",
};

/* Roots keep 11 bits of their fraction, in every type and width. */
const imitation rough_roots = {
    .name = "rough-roots",
    .word = "op_sqrt",
    .prefix =
        "#define ROUGH_ONE(name, real, bits, mask, call) \\\n"
        "    __attribute__((overloadable)) real sqrt(real), rsqrt(real); \\\n"
        "    static real __attribute__((overloadable)) name(real x) \\\n"
        "    { return as_##real(as_##bits(call) & mask); }\n"
        "#define ROUGH(real, bits, mask) \\\n"
        "    ROUGH_ONE(rough_sqrt, real, bits, mask, sqrt(x)) \\\n"
        "    ROUGH_ONE(rough_rsqrt, real, bits, mask, rsqrt(x))\n"
        "#define ROUGH_WIDTHS(real, bits, mask) \\\n"
        "    ROUGH(real, bits, mask) ROUGH(real##2, bits##2, mask) \\\n"
        "    ROUGH(real##4, bits##4, mask) ROUGH(real##8, bits##8, mask) \\\n"
        "    ROUGH(real##16, bits##16, mask)\n"
        "ROUGH_WIDTHS(float, uint, ~0U << 12)\n"
        "#ifdef cl_khr_fp64\n"
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
        "ROUGH_WIDTHS(double, ulong, ~0UL << 41)\n"
        "#endif\n"
        REDEFINE(sqrt, rough_sqrt) REDEFINE(rsqrt, rough_rsqrt),
};

/* clang-format on */
