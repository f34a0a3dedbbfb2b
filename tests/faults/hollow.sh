#!/bin/sh
# No self-check passes on a driver that computes nothing, and none leaves a verdict behind.
# shellcheck disable=SC2154
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export OPENCL_LAYERS="$top_builddir/tests/layer/.libs/imitation.so"

fail() {
    cat "$scratch/output"
    echo "FAIL on $TEST_IMITATION: $*"
    exit 1
}

clarion() {
    "$top_builddir/clarion" "$@" >"$scratch/output" 2>&1
}

said() {
    grep -q "$1" "$scratch/output"
}

for TEST_IMITATION in runs-nothing returns-zeros; do
    export TEST_IMITATION
    for start in first second; do
        (CLARION_CACHE_DIR=$scratch/cache clarion devices) || fail "no devices"
        said 'math  *newton (the probe could not run)' || fail "the $start start trusts the probe"
    done

    ! clarion selftest sqrt || fail "selftest passed"
    said '^WRONG sqrt in f32 (variant' || fail "selftest failed for another reason"

    # CLBlast takes long to compile.
    if [ -n "${TEST_WIDE-}" ] && (CLARION_GEMM=clblast clarion run neg '[1]'); then
        (CLARION_GEMM=clblast clarion run matmul '[[1.0,2],[3,4]]' '[[1.0,2],[3,4]]') || true
        said 'set aside on this device: a trial product' || fail "CLBlast passed its trial"
    fi
done
