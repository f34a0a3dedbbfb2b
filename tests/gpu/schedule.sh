#!/bin/sh
# Run the tests of recorded launches from the build folder. Arguments go to unittest.
PYTHONPATH=$(dirname "$0")/.. exec python3 -B -m unittest gpu.test_schedule gpu.test_thin gpu.test_tiles "$@"
