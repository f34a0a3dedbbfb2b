#!/usr/bin/env bash
# Make the sdist, build the x86-64 wheel from it, and use that. Every path has a space.
set -euo pipefail
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"
cd "$scratch"

install_packages "${build_packages[@]}" git python3-venv pocl-opencl-icd
venv="$scratch/an environment"
python3 -m venv "$venv"

make_sdist() {
    XDG_CACHE_HOME=$user_cache succeeds python3 -B "$root/tools/bootstrap.py" wheel \
        -m build --sdist --no-isolation --outdir "$1" 'a checkout'
}

copy_sources 'a checkout'
make_sdist clean
succeeds env --chdir='a checkout' sh -c \
    'autoreconf --install && ./configure && make src/opencl/embedded.c src/core/libcore.la'
make_sdist configured
cmp {clean,configured}/*.tar.gz || die "a build in the checkout changes the sdist"
fails_with 'no editable install' "$venv/bin/pip" install --editable './a checkout'
CC=absent-cc fails_with 'without absent-cc' "$venv/bin/pip" install './a checkout'

mkdir 'an sdist'
tar -xzf configured/*.tar.gz -C 'an sdist' --strip-components=1
cp -R 'a checkout'/{scripts,tools} 'an sdist' # It has none of its own.
XDG_CACHE_HOME=$user_cache 'an sdist/scripts/build-wheels' x86_64

succeeds "$venv/bin/pip" install 'an sdist'/dist/*manylinux*_x86_64.whl
rm -rf 'a checkout' 'an sdist'
"$root/tests/release/use_package.sh" "$venv"
