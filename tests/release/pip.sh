#!/usr/bin/env bash
# Run the README's commands for pip, as root, and then a model on what they installed.
# It changes the system, so scripts/check-release runs it in one of its own.
set -euo pipefail
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

export DEBIAN_FRONTEND=noninteractive
commands=$(awk -v RS='```(sh)?\n' '/(^|\n)pip install/ { print; exit }' README.md | sed 's/^sudo //')
succeeds bash -ec "$commands"
prints 'Portable Computing Language' .venv/bin/clarion devices
succeeds .venv/bin/pip install onnx
prints 'The model ran' .venv/bin/python tests/release/small_model.py
say "These work:"$'\n'"$commands"
