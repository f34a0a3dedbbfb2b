#!/bin/sh
# Run the tests of the clarion program and the examples, from the build folder.
# Arguments go to unittest: for example, -k Writing.

# The system's package serves the system's Python, which need not be the first on the path.
for python in python3 /usr/bin/python3; do
    if "$python" -c 'import numpy' 2>/dev/null; then
        exec "$python" -B -W 'ignore:Stored array in format' -m unittest discover \
            --start-directory "$(dirname "$0")" "$@"
    fi
done
echo "These tests need Python 3 and NumPy: install python3-numpy" >&2
exit 1
