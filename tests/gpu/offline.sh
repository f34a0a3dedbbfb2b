#!/bin/sh
# Run test_offline.py from the build folder. Arguments go to unittest.
PYTHONPATH=$(dirname "$0")/.. exec python3 -B -m unittest gpu.test_offline "$@"
