# shellcheck shell=bash
# What the checks of an installation share. Source it.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# A folder outside the checkout, which goes at the end.
scratch=$(realpath "$(mktemp -d)")
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT

# A newcomer has none of these. A make that started this script must not steer the ones it starts.
unset "${!CLARION_@}" LD_LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH MAKEFLAGS MAKELEVEL DESTDIR
# Downloads and tools stay in the user's cache.
export user_cache=${user_cache:-${XDG_CACHE_HOME:-$HOME/.cache}}
export HF_HOME=${HF_HOME:-$user_cache/huggingface} PIP_CACHE_DIR=${PIP_CACHE_DIR:-$user_cache/pip}
export XDG_CACHE_HOME=$scratch/cache CLARION_CACHE_DIR=off
export POCL_CACHE_DIR=${TEST_POCL_CACHE:-$scratch/cache/pocl}

# succeeds COMMAND...: show its output only if it fails.
succeeds() {
    local output
    output=$("$@" 2>&1 </dev/null) || die "'$*' failed: $(tail -n 60 <<<"$output")"
}

# prints TEXT COMMAND...: it succeeds, and TEXT is in its output.
prints() {
    local output
    output=$("${@:2}" 2>&1 </dev/null) || die "'${*:2}' failed: $output"
    [[ $output == *"$1"* ]] || die "'${*:2}' did not print '$1', but: $output"
}

# fails_with TEXT COMMAND...: it fails, and TEXT is in its output.
fails_with() {
    local output
    ! output=$("${@:2}" 2>&1 </dev/null) || die "'${*:2}' did not fail: $output"
    [[ $output == *"$1"* ]] || die "'${*:2}' did not print '$1', but: $output"
}

# model_folder NAME: where that model of tools/provider/models.py is. It is fetched once.
model_folder() {
    env --chdir="$root" XDG_CACHE_HOME="$user_cache" \
        python3 -B tools/bootstrap.py base -B -m tools.provider.models "$1"
}

# use_prefix FOLDER: use what is installed there in the default layout.
use_prefix() {
    "$root/tests/release/use.sh" "$1/bin" "$1/lib" "$1/share/doc/clarion"
}

# Unpack a new tarball of this tree in the current folder, as clarion/. The tree stays as it is.
unpack_tarball() {
    copy_sources checkout
    succeeds autoreconf --install checkout
    succeeds env --chdir=checkout ./configure
    succeeds make -C checkout dist
    mkdir clarion
    tar -xzf checkout/clarion-*.tar.gz -C clarion --strip-components=1
    rm -rf checkout
}
