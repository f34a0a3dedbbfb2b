#!/usr/bin/env bash
# In a clone of a git URL, run all that the README shows, and use the copies that it installs.
# Here /usr/local is a scratch folder, and the suites, which have run elsewhere, are cut to one.
# apt-get does nothing: pip.sh checks that command.
set -euo pipefail
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"
cd "$scratch"

copy_sources origin
git clone --quiet "file://$scratch/origin" clone
ln -s "$(model_folder minilm)/model.onnx" clone

prefix=$scratch/local
mkdir tools
printf '#!/bin/sh\nexec "$@"\n' >tools/sudo
printf '#!/bin/sh\nexec /sbin/ldconfig -n "%s"\n' "$prefix/lib" >tools/ldconfig
printf '#!/bin/sh\n' >tools/apt-get
printf '#!/bin/sh\nLD_RUN_PATH="%s" exec gcc "$@"\n' "$prefix/lib" >tools/cc
chmod +x tools/*
# Without optimisation it compiles in half the time.
printf '%s\n' "test \"\$prefix\" != NONE || prefix='$prefix'" CFLAGS=-O0 >config.site

env --chdir=clone CONFIG_SITE="$scratch/config.site" PATH="$scratch/tools:$prefix/bin:$PATH" \
    PKG_CONFIG_PATH="$prefix/lib/pkgconfig" \
    MAKEFLAGS='TESTS=tests/cli/literal check_PROGRAMS=tests/cli/literal' \
    python3 -B tests/release/readme.py "$scratch/venv" "git+file://$scratch/origin"

rm -rf origin clone
use_prefix "$prefix"
"$root/tests/release/use_package.sh" "$scratch/venv" gelu matmul softmax
