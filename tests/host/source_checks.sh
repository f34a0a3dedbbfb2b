#!/bin/sh
# The checks of the project's own sources accept a sound tree, and name each kind of fault.
# shellcheck disable=SC2154
set -eu
command -v python3 >/dev/null || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# write FILE TEXT
write() {
    mkdir -p "$(dirname "$1")"
    printf '%b\n' "$2" >"$1"
}

layout() {
    find src cl -type f -exec python3 "$top_srcdir/scripts/check_layout.py" {} +
}

kernels() {
    find cl -type f -exec awk -f "$top_srcdir/build-aux/embed.awk" {} + >/dev/null
}

# refuses CHECK FILE TEXT COMPLAINT: the check passes, but fails while the tree has this file.
refuses() {
    $1
    write "$2" "$3"
    if $1 2>log || ! grep -qF "$4" log; then
        echo "FAIL: with $2, $1 does not fail with '$4':"
        cat log
        exit 1
    fi
    rm "$2"
}

for header in core/a device/a onnxruntime/run/a opencl/jit/a opencl/runtime/memory/a; do
    write "src/$header.h" ''
done
write src/core/b.h '#include "core/c.h"'
write src/ops/norm/a.h '#include "core/a.h"\n#include "device/a.h"\n#include <stdio.h>'
write src/opencl/ops/a.h '#include "cl/ops/a.cl"\n#include "opencl/runtime/memory/a.h"'
write cl/ops/a.cl '__kernel void a(int n LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    if (n) {
        KERNEL_EXIT
        return;
    }
    KERNEL_EXIT
}'

refuses layout src/device/b.c '#include "ops/norm/a.h"' 'not below src/device'
refuses layout src/device/b.c '#include <ops/norm/a.h>' 'not below src/device'
refuses layout src/device/b.c '#include "../ops/norm/a.h"' 'not below src/device'
refuses layout src/opencl/runtime/memory/b.c '#include "opencl/jit/a.h"' 'not below src/opencl/runtime'
refuses layout src/onnxruntime/ops/b.c '#include "onnxruntime/run/a.h"' 'not below src/onnxruntime/ops'
for outsider in cli reference opencl onnxruntime/api; do
    refuses layout "src/$outsider/b.c" '#include "device/a.h"' "not below src/$outsider"
done
refuses layout cl/lib/b.cl '#include "ops/a.cl"' 'not below cl/lib'
refuses layout cl/math/b.cl '#include "ops/a.cl"' 'not below cl/math'
refuses layout src/new/b.c '' 'in no row of LAYERS'
refuses layout src/core/c.h '#include "core/b.h"' 'an include cycle'
for i in $(seq 30); do
    write "src/verify/$i.c" ''
done
refuses layout src/verify/31.c '' 'src/verify: has 31 files'

head='__kernel void b(int n LOOP_WATCH_PARAMETER)'
for kernel in \
    "$head { KERNEL_EXIT }" \
    'kernel void b(int n) { KERNEL_ENTRY KERNEL_EXIT }' \
    "$head { KERNEL_ENTRY }" \
    "$head { KERNEL_ENTRY KERNEL_EXIT n++; }" \
    "$head { KERNEL_ENTRY if (n) { KERNEL_EXIT } }" \
    "$head { KERNEL_ENTRY if (n) return; KERNEL_EXIT }" \
    "$head { KERNEL_ENTRY }\n$head { KERNEL_ENTRY KERNEL_EXIT }"; do
    refuses kernels cl/ops/b.cl "$kernel" 'cl/ops/b.cl: error'
done
