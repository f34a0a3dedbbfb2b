#!/bin/sh
# Normal inputs give their normal results on a device that flushes denormals.
# shellcheck disable=SC2154
set -eu

export OPENCL_LAYERS="$top_builddir/tests/layer/.libs/imitation.so" TEST_IMITATION=flushing

product=$("$top_builddir/clarion" run multiply '[1e-30]' '[1e-10]')
if ! echo "$product" | grep -qxF '[0]'; then
    echo "SKIP: this driver keeps denormals under -cl-denorms-are-zero"
    exit 77
fi

"$top_builddir/tests/math/extremes"

# Without fused multiply-add, as on zink, products are rounded and flushed by themselves.
if grep -qw avx /proc/cpuinfo; then
    POCL_KERNELLIB_NAME=avx "$top_builddir/tests/math/extremes"
fi
