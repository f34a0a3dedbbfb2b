#!/bin/sh
# Run test_schedule.py and test_thin.py from the build folder. Arguments go to unittest.
PYTHONPATH=$(dirname "$0")/.. exec python3 -B -m unittest gpu.test_schedule gpu.test_thin "$@"
