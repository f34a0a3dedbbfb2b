#!/bin/sh
# Clarion is right on imitations of small and odd devices, or refuses them cleanly.
# shellcheck disable=SC2154
set -u

status=0
for imitation in groups-of-64 groups-of-1 heavy-kernels small-local small-buffers no-fp64 \
    discrete copying no-int64 broken-first several-gpus; do
    TEST_IMITATION=$imitation "$top_builddir/tests/faults/imitations" || status=1
done

for imitation in copying healthy; do
    TEST_IMITATION=$imitation "$top_builddir/tests/faults/host_memory" || status=1
done

for imitation in no-nearest no-nan; do
    OPENCL_LAYERS=$top_builddir/tests/layer/.libs/imitation.so TEST_IMITATION=$imitation \
        "$top_builddir/clarion" run relu '[1]' --device opencl 2>&1 |
        grep 'do not round to nearest, or lack infinity and NaN' || status=1
done

# A tile of rows does not fit in this local memory, so the rule must take it.
OPENCL_LAYERS=$top_builddir/tests/layer/.libs/imitation.so TEST_IMITATION=small-local \
    "$top_builddir/clarion" selftest quantized_linear --device opencl || status=1

# Each of these compiles most programs anew, so the pass over every op waits for the wide sweep.
if [ -n "${TEST_WIDE-}" ]; then
    for imitation in groups-of-64 groups-of-1 small-local no-fp64 discrete; do
        OPENCL_LAYERS=$top_builddir/tests/layer/.libs/imitation.so TEST_IMITATION=$imitation \
            TEST_WIDE='' "$top_builddir/tests/ops/properties" || status=1
    done
fi
exit $status
