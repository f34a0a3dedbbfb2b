#!/usr/bin/env bash
# Usage: tests/release/use_package.sh VENV [OP]...
# Use the Python package in a virtual environment as its users do: run both examples, and selftest
# on these ops or else on all.
set -euo pipefail
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"

chat_model=$(model_folder smollm2-genai)

export PATH=$1/bin:$PATH
cd "$scratch"
package=$(python -c 'import onnxruntime_ep_clarion as m; print(*m.__path__)')
[[ $package == "$1"/* ]] || die "the module is in $package"

for file in "$package"/bin/* "$package"/lib/{,clarion/}*.so*; do
    headers=$(readelf --sections --dynamic "$file")
    [[ $headers != *.symtab* ]] || die "$file is not stripped"
    [[ $headers != *[:[]/* ]] || die "$file has an absolute run path"
done

# The program and the provider must prefer their own library to this one, which does not load.
mkdir other && touch other/libclarion.so.0
export LD_LIBRARY_PATH=$scratch/other
CLARION_LOG=info prints "backend opencl from $package/lib/clarion/" clarion devices
version=$(pip show onnxruntime-ep-clarion | sed -n 's/^Version: //p')
prints "clarion $version" clarion --version
prints ' 0 failed' clarion selftest "${@:2}"
OCL_ICD_VENDORS=$scratch fails_with 'no OpenCL driver was found' clarion devices

# A reader that leaves ends the program by SIGPIPE, as it would without the launcher.
status=0
clarion run normal shape=1000000 seed=1 -o - | true || status=$?
((status == 128 + 13)) || die "with a closed pipe, clarion exits with $status"

succeeds pip install 'onnxruntime-ep-clarion[examples]'
examples=onnxruntime_ep_clarion.examples
# The most similar pair comes first.
python -m "$examples.embed_sentences" 'Rates rose.' 'A dog barks.' 'A puppy yaps.' >pairs
prints 'A dog barks.  |  A puppy yaps.' head -n 1 pairs
prints Paris python -m "$examples.chat" --model "$chat_model" --tokens 16 \
    'What is the capital of France?'

say "In $1, clarion passes selftest, MiniLM embeds and SmolLM2 answers."
