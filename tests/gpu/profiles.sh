#!/bin/sh
# Each imitated GPU gets its family's profile, and the kernels made for it give right results.
# shellcheck disable=SC2154
set -u

export OPENCL_LAYERS="$top_builddir/tests/layer/.libs/imitation.so" TEST_IMITATION
status=0
previous=
for pair in rdna3:amd-rdna polaris:amd-gcn renoir:amd-gcn gen9:intel-gen9 dg2:intel-xe \
    xe-lp:intel-xe battlemage:intel-xe adreno-740:adreno mali-g610:mali a100:nvidia; do
    TEST_IMITATION=${pair%:*}
    echo "== $TEST_IMITATION"
    "$top_builddir/clarion" devices --option math=builtin | grep -q "profile  *${pair#*:} " || {
        echo "FAIL: its profile is not ${pair#*:}"
        status=1
    }
    # One chip stands for each profile.
    [ "${pair#*:}" != "$previous" ] || continue
    previous=${pair#*:}
    CK_RUN_CASE=gpu "$top_builddir/tests/drivers/tour" || status=1
    # These are too large for an interpreter.
    [ -n "${TEST_SMALL-}" ] || CLARION_GEMM=own "$top_builddir/tests/gpu/divisions" || status=1
done
exit $status
