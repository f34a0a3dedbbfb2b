#!/bin/sh
# Each imitated GPU gets its family's profile, and the kernels made for it give right results.
# shellcheck disable=SC2154
set -u

export OPENCL_LAYERS="$top_builddir/tests/layer/.libs/imitation.so" TEST_IMITATION
status=0
for pair in rdna3:amd-rdna renoir:amd-gcn polaris:amd-gcn gen9:intel-gen9 xe-lp:intel-xe \
    dg2:intel-xe battlemage:intel-xe adreno-740:adreno mali-g610:mali a100:nvidia; do
    TEST_IMITATION=${pair%:*}
    echo "== $TEST_IMITATION"
    "$top_builddir/clarion" devices --option math=builtin | grep -q "profile  *${pair#*:} " || {
        echo "FAIL: its profile is not ${pair#*:}"
        status=1
    }
    "$top_builddir/tests/drivers/tour" || status=1
    # An interpreter would take hours over these.
    [ -n "${TEST_SMALL-}" ] || CLARION_GEMM=own "$top_builddir/tests/gpu/divisions" || status=1
done
exit $status
