# shellcheck shell=bash disable=SC2154 # common.sh sets `build`.
# Getting ONNX Runtime's headers. Source it after common.sh.

onnxruntime_package='onnxruntime-cpp=1.24.2=*cpu*'

# Print the folder under the prefix $1 that has the headers, or fail.
onnxruntime_include_folder() {
    local folder
    for folder in "$1"/include{,/onnxruntime,/onnxruntime/core/session}; do
        [[ -f $folder/onnxruntime_ep_c_api.h ]] && echo "$folder" && return
    done
    return 1
}

# Set `onnxruntime_prefix`: to ONNXRUNTIME_PREFIX, or else to a copy that is installed under build/.
find_onnxruntime() {
    onnxruntime_prefix=$(realpath -m "${ONNXRUNTIME_PREFIX:-$build/onnxruntime}")
    onnxruntime_include_folder "$onnxruntime_prefix" >/dev/null && return
    [[ -z ${ONNXRUNTIME_PREFIX:-} ]] ||
        die "$onnxruntime_prefix/include has no headers of ONNX Runtime 1.24 or later"

    local installer
    installer=$(type -P micromamba mamba conda | head -n 1) || true
    [[ -n $installer ]] || die "the provider needs the headers of ONNX Runtime 1.24 or later.
Install micromamba, mamba or conda, and this script will get them from conda-forge. Or unpack one
of ONNX Runtime's release archives, and set ONNXRUNTIME_PREFIX to the folder that has include/."
    say "Installing ONNX Runtime's headers in $onnxruntime_prefix"
    mkdir -p "$build"
    quietly "$installer" create --yes --prefix "$onnxruntime_prefix" --override-channels \
        --channel conda-forge --no-deps "$onnxruntime_package"
}
