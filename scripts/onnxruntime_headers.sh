# shellcheck shell=bash disable=SC2154 # common.sh sets `root` and `build`.
# Getting ONNX Runtime's headers. Source it after common.sh.

# Print the folder under the prefix $1 that has the headers, or fail.
onnxruntime_include_folder() {
    local folder
    for folder in "$1"/include{,/onnxruntime,/onnxruntime/core/session}; do
        [[ -f $folder/onnxruntime_ep_c_api.h ]] && echo "$folder" && return
    done
    return 1
}

# Set `onnxruntime_prefix`: to ONNXRUNTIME_PREFIX, or else to a copy that is fetched into build/.
find_onnxruntime() {
    onnxruntime_prefix=$(realpath -m "${ONNXRUNTIME_PREFIX:-$build/onnxruntime}")
    onnxruntime_include_folder "$onnxruntime_prefix" >/dev/null && return
    [[ -z ${ONNXRUNTIME_PREFIX:-} ]] ||
        die "$onnxruntime_prefix/include has no headers of ONNX Runtime 1.24 or later"

    (install_packages python3 python3-venv ca-certificates) || exit
    say "Fetching ONNX Runtime's headers from conda-forge into $onnxruntime_prefix"
    python3 -B "$root/tools/bootstrap.py" headers "$root/packaging/fetch_headers.py" \
        "$onnxruntime_prefix" </dev/null >&2 || exit
}
