#!/bin/sh
# The norms are as accurate on imitations of devices whose square roots are rough, or missing.
# shellcheck disable=SC2154
set -eu

export OPENCL_LAYERS="$top_builddir/tests/layer/.libs/imitation.so"

for TEST_IMITATION in rough-roots no-roots; do
    export TEST_IMITATION
    "$top_builddir/clarion" devices | grep -q "($TEST_IMITATION)" || {
        echo "FAIL: the ICD loader did not load the layer"
        exit 1
    }
    # Each imitation compiles the norms anew, so the whole suites wait for the wide sweep.
    if [ -z "${TEST_WIDE-}" ]; then
        CK_RUN_CASE=roots "$top_builddir/tests/ops/norms"
        continue
    fi
    for suite in norms norm_tfjs training_steps; do
        TEST_WIDE='' "$top_builddir/tests/$suite"
    done
done
