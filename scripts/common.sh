# shellcheck shell=bash disable=SC2034 # The sourcing scripts use the variables.
# Set-up that the scripts share. Source it. It writes to standard error only, and reads no input.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$root/build
# Older than any source that the last finished build missed. It names the folder that was built.
stamp=$build/.built

build_packages=(gcc libc6-dev make autoconf automake libtool pkg-config ocl-icd-opencl-dev
    libclblast-dev libdlpack-dev)
test_packages=(check locales libmpfr-dev python3 python3-numpy python3-pyopencl g++)
configure_flags=()
must_configure=false

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 1
}

processors() {
    nproc 2>/dev/null || echo 2
}

# timed NAME COMMAND...: run it, and say how long it took. `set -e` is off inside COMMAND.
timed() {
    local start=$SECONDS status=0
    "${@:2}" || status=$?
    say_time "$1" "$start"
    return "$status"
}

# say_time NAME START: START is an earlier value of SECONDS.
say_time() {
    local seconds=$((SECONDS - $2))
    say "== $1 took $((seconds / 60)) min $((seconds % 60)) s"
}

# Whatever starts after this finds the programs that PoCL has compiled for the suites.
share_driver_cache() {
    export TEST_POCL_CACHE=${TEST_POCL_CACHE:-$build/tests/cache/pocl}
    export POCL_CACHE_DIR=$TEST_POCL_CACHE
}

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

# install_packages PACKAGE...: install those that are missing, or without apt list them all.
install_packages() {
    if ! has_apt; then
        say "This is not Debian or Ubuntu, so nothing is installed for you. Clarion needs your"
        say "system's equivalents of these packages: $*"
        return
    fi

    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    say "Installing with apt-get: ${missing[*]}"
    # One unreachable source fails the update, but need not fail the installation.
    "${as_root[@]}" apt-get -qq update </dev/null >&2 || true
    "${as_root[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends \
        "${missing[@]}" </dev/null >&2 || die "could not install: ${missing[*]}"
    must_configure=true
}

# Print a program that installs conda-forge's packages, or fail.
find_conda() {
    command -v micromamba || command -v mamba || command -v conda
}

# copy_sources FOLDER: make it a new git repository, with one commit of this tree as it is now,
# less what .gitignore names. The tree need not be a checkout.
copy_sources() {
    git init --quiet --initial-branch=main "$1"
    git --git-dir="$1/.git" --work-tree="$root" add --all
    git -C "$1" -c user.name=test -c user.email= commit --quiet --no-verify --no-gpg-sign -m Sources
    git -C "$1" reset --quiet --hard
}

# quietly COMMAND...: show its output only if it fails.
quietly() {
    "$@" </dev/null >"$build/last-step.log" 2>&1 9>&- && return
    tail -n 40 "$build/last-step.log" >&2
    die "'$*' failed; its whole output is in $build/last-step.log"
}

was_built_here() {
    [[ -f $stamp && $(<"$stamp") == "$root" ]]
}

is_built() {
    was_built_here && [[ -x $build/clarion ]] && [[ -z $(cd "$root" &&
        find configure.ac Makefile.am build-aux cl include m4 src -newer "$stamp" -print) ]]
}

# Whether build/ is new, has been moved, predates a package, or lacks a flag.
needs_configure() {
    [[ -f $build/Makefile ]] || return 0
    [[ -f $stamp ]] && ! was_built_here && return 0
    $must_configure && return 0
    local flag
    for flag in "${configure_flags[@]}"; do
        [[ $("$build/config.status" --config) == *"$flag"* ]] || return 0
    done
    return 1
}

configure_build() {
    say "Configuring in $build"
    [[ -x $root/configure && -f $root/Makefile.in ]] || quietly autoreconf --install "$root"
    quietly ../configure "${configure_flags[@]}"
    quietly make clean
}

# Whatever the user's CLARION_* variables select or get wrong.
has_opencl_device() (
    unset "${!CLARION_@}"
    "$build/clarion" devices </dev/null >/dev/null 2>&1
)

install_pocl_if_needed() {
    if is_installed pocl-opencl-icd || has_opencl_device; then
        return
    fi
    say "There is no OpenCL device. PoCL provides one that runs on the CPU."
    install_packages pocl-opencl-icd
}

# Configure with `configure_flags`, build, and see that there is a device.
build_clarion() (
    mkdir -p "$build"
    cd "$build" || exit
    # Two scripts may start at once, as in a pipeline.
    exec 9>.lock
    if command -v flock >/dev/null; then
        flock 9
    fi

    if needs_configure; then
        configure_build
    elif is_built; then
        exit
    fi
    say "Building in $build"
    printf '%s\n' "$root" >"$stamp.new"
    quietly make -j"$(processors)"
    install_pocl_if_needed
    mv "$stamp.new" "$stamp"
)
