#!/bin/sh
# On imitations of three devices, the probe chooses rightly and the functions of roots are right.
# shellcheck disable=SC2154
set -eu

clarion=$top_builddir/clarion
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export OPENCL_LAYERS="$top_builddir/tests/layer/.libs/imitation.so"

fail() {
    echo "FAIL on $TEST_IMITATION: $*"
    exit 1
}

# Run clarion, and keep its output and the calls that it makes. Succeeds if it exits with $1.
exits() {
    wanted=$1
    shift
    : >"$scratch/calls"
    status=0
    TEST_CALL_LOG=$scratch/calls "$@" >"$scratch/output" 2>&1 || status=$?
    cat "$scratch/output"
    test "$status" = "$wanted"
}

# expect_choice FUNCTION MODE REASON: `clarion devices` showed that, in each precision it has.
expect_choice() {
    grep "^ *$1_f[36][24] " "$scratch/output" >"$scratch/lines" || fail "$1 is not reported"
    ! grep -v " $2 (.*$3" "$scratch/lines" || fail "$1 should be $2"
}

# check_device IMITATION MODE REASON
check_device() {
    export TEST_IMITATION="$1"
    for cache in cold warm; do
        exits 0 env CLARION_CACHE_DIR="$scratch/cache" "$clarion" devices || fail "no devices"
        grep -q "($1)" "$scratch/output" || fail "the ICD loader did not load the layer"
        expect_choice sqrt "$2" "$3"
        expect_choice rsqrt "$2" "$3"
        expect_choice reciprocal builtin "$accurate"
        case $cache in
        cold) grep -q launch "$scratch/calls" || fail "a new driver was not probed" ;;
        warm) ! grep -E 'compile|launch' "$scratch/calls" || fail "a warm start compiled or launched something" ;;
        esac
    done
    # The suite's other cases reach no built-in root, so these devices change nothing for them.
    CK_RUN_CASE=roots "$top_builddir/tests/math/accuracy" || fail "the math suite failed"
    exits 0 "$clarion" selftest sqrt || fail "selftest failed"
}

accurate='error is [01]\.[0-9]* ULP'
check_device healthy builtin "$accurate"

check_device rough-roots newton 'error is [0-9]\{4,\}\.[0-9]* ULP'
exits 1 env CLARION_MATH=builtin "$clarion" selftest sqrt || fail "selftest missed the rough root"

check_device no-roots newton 'does not compile'
exits 1 env CLARION_MATH=builtin "$clarion" run sqrt '[4]' || fail "a missing root compiled"
exits 0 "$clarion" run abs 'c64:[3]' || fail "a complex modulus reached a built-in root"
exits 0 "$clarion" selftest rms_norm adagrad_da || fail "a kernel reached a built-in root"

# No other kernel can reach one either, since only the switch calls them. pocl.cl declares them.
roots='(native_|half_|__builtin_)?r?sqrtf?|hypot|length|normalize|distance|a(sin|cos)h?'
if find "$top_srcdir/cl" -name '*.cl' ! -name roots.cl ! -name pocl.cl \
    -exec sed 's|/\*.*||; /^ \*/d' {} + |
    grep -E "(^|[^_[:alnum:]])($roots)\("; then
    fail "those lines bypass cl/math/real/roots.cl"
fi
