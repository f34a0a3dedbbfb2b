#!/usr/bin/env bash
# Build the Debian packages from the tarball, install them, use them, and purge them.
# It changes the system, so scripts/check-release runs it in one of its own, with
# ONNXRUNTIME_PREFIX set.
set -euo pipefail
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"
cd "$scratch"

export DEBIAN_FRONTEND=noninteractive
apt=(apt-get -qq --no-install-recommends)
install_packages build-essential git
succeeds "${apt[@]}" build-dep --build-profiles=nocheck "$root"
unpack_tarball
succeeds env --chdir=clarion DEB_BUILD_OPTIONS=nocheck \
    dpkg-buildpackage --build-profiles=nocheck --no-sign --jobs="$(processors)"
rm -rf clarion

chmod a+rx .
succeeds "${apt[@]}" install ./*.deb cmake pocl-opencl-icd
"$root/tests/release/use.sh" /usr/bin "/usr/lib/$(gcc -print-multiarch)" /usr/share/doc/clarion
provider=$(pkg-config --variable=onnxruntime_provider clarion)
prints 'clarion-onnxruntime:' dpkg-query --search "$(realpath "$provider")"
[[ -f /usr/share/man/man1/clarion.1.gz ]] || die "the man page is not installed"
[[ -f /usr/share/doc/clarion/LICENSE ]] || die "the README's link to the licence is broken"
[[ $(pkg-config --cflags --libs clarion | xargs) == -lclarion ]] ||
    die "pkg-config names system folders: $(pkg-config --cflags --libs clarion)"

succeeds "${apt[@]}" purge clarion clarion-{backends,onnxruntime} libclarion0 libclarion-dev
left=$(find /usr -iname '*clarion*')
[[ -z $left ]] || die "purging left: $left"
say "These build, install, work and purge:" ./*.deb
