#!/usr/bin/env bash
# Usage, in the build folder: run.sh 'SUITE...' [DRIVER]...
# Run the tour of the kernels and these suites on each driver, and then say how each fared.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(readlink -f "$0")")/../../scripts/common.sh"
# shellcheck source=scripts/drivers.sh
source "$root/scripts/drivers.sh"

read -ra suites <<<"$1"
shift
check_driver_names "$@"
drivers=("$@")
(($#)) || drivers=("${all_drivers[@]}")

# run DRIVER SUITE...: keep the logs, which the next driver's would replace.
run() {
    local logs=tests/drivers/logs/$1 suite status=0
    "${MAKE:-make}" --no-print-directory check TESTS="${*:2}" VERBOSE=1 \
        LOG_COMPILER="'$root/scripts/with-driver' $1" || status=$?
    mkdir -p "$logs"
    for suite in "${@:2}"; do
        [[ ! -f $suite.log ]] || cp "$suite.log" "$logs/${suite//\//-}.log"
    done
    return "$status"
}

# suits DRIVER SUITE: llvmpipe refuses CLBlast, and an interpreter is too slow for it and for long loops.
# The imitated GPUs hide a device's name, by which other drivers get their workarounds.
suits() {
    case $1:$2 in
    rusticl:*/clblast* | rusticl:*/takeover | zink:*/clblast* | zink:*/takeover) false ;;
    oclgrind:*/long_loops | oclgrind:*/clblast*) false ;;
    pocl:*/profiles.sh | oclgrind:*/profiles.sh) true ;;
    *:*/profiles.sh) false ;;
    esac
}

run_on() {
    local suite chosen=() status=0
    for suite in "${suites[@]}"; do
        ! suits "$1" "$suite" || chosen+=("$suite")
    done
    if [[ $1 != oclgrind ]]; then
        run "$1" tests/drivers/tour "${chosen[@]}"
        return
    fi
    # Only the tour can track values; tests/drivers/oclgrind.h says what that takes.
    OCLGRIND_UNINITIALIZED=1 run "$1" tests/drivers/tour || status=$?
    ((${#chosen[@]} == 0)) || TEST_SMALL=1 run "$1" "${chosen[@]}" || status=$?
    return "$status"
}

verdicts=()
passes=0
failures=0
for driver in "${drivers[@]}"; do
    say "== $driver"
    if ! obstacle=$("$root/scripts/with-driver" "$driver" true 2>&1); then
        verdicts+=("$driver: skipped (${obstacle#with-driver: })")
        (($# == 0)) || ((++failures))
    elif run_on "$driver"; then
        verdicts+=("$driver: passed")
        ((++passes))
    else
        verdicts+=("$driver: FAILED (see tests/drivers/logs/$driver)")
        ((++failures))
    fi
done
printf '%s\n' "${verdicts[@]}"
((passes > 0 && failures == 0))
