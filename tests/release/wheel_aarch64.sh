#!/usr/bin/env bash
# Build the aarch64 wheel. Under QEMU, install it in Debian's arm64 Python, and run it on arm64 PoCL.
# QEMU is registered in a user namespace alone, which takes Linux 6.7 or later.
set -euo pipefail
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"
cd "$scratch"

# The start of an aarch64 program's ELF header, and which of its bits count.
magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'

# on_arm COMMAND...: run it in system/, where the programs that it starts are emulated too.
on_arm() {
    # shellcheck disable=SC2016 # The inner shell expands them.
    unshare --map-root-user --mount sh -euc '
        mount -t binfmt_misc none binfmt
        printf %s "$0" >binfmt/register
        for folder in dev proc sys; do mount --rbind /$folder system/$folder; done
        exec env --ignore-environment HOME=/root PATH=/venv/bin:/usr/bin:/usr/sbin \
            "$(command -v chroot)" system "$@"' \
        ":aarch64:M::$magic:$mask:$scratch/qemu/usr/bin/qemu-aarch64:F" "$@"
}

install_packages python3-venv
wheel=$(XDG_CACHE_HOME=$user_cache "$root/scripts/build-wheels" aarch64)
# Under Debian 12's QEMU, importing onnxruntime crashes.
"$root/scripts/unpack-debian" qemu trixie qemu-user
ARCHITECTURE=arm64 "$root/scripts/unpack-debian" system bookworm \
    python3-venv ocl-icd-libopencl1 pocl-opencl-icd
mkdir -p binfmt system/{dev,proc,sys,root,tmp,wheels}
cp "$root/tests/release/small_model.py" system
python3 -m venv downloader
succeeds downloader/bin/pip download --dest system/wheels --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 --python-version 3.11 \
    onnx onnxruntime "$wheel"

succeeds on_arm python3 -m venv /venv
succeeds on_arm pip install --no-index --no-compile --find-links /wheels \
    onnx onnxruntime onnxruntime-ep-clarion
prints aarch64 on_arm python -c 'import platform; print(platform.machine())'
prints 'Portable Computing Language' on_arm clarion devices
prints ' 0 failed' on_arm clarion selftest gelu matmul softmax
prints 'The model ran' on_arm python small_model.py

rm system/usr/lib/aarch64-linux-gnu/libOpenCL.so*
fails_with 'libOpenCL.so.1: cannot open' on_arm clarion devices
fails_with 'libOpenCL.so.1: cannot open' on_arm python small_model.py
say "Under QEMU, ${wheel##*/} installs, passes selftest and runs a model."
