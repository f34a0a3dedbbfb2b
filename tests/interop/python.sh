#!/bin/sh
# Run the tests with PyOpenCL and NumPy, from the build folder. Arguments go to unittest.
# With --numpy-2 first, run those of DLPack with the tools' NumPy, which may have to be installed.
here=$(cd "$(dirname "$0")" && pwd)
export CLARION_LIBRARY="$PWD/.libs/libclarion.so" PYTHONPATH="$here/../../examples"
export PYOPENCL_NO_CACHE=1

if [ "${1-}" = --numpy-2 ]; then
    shift
    exec python3 -B "$here/../../tools/bootstrap.py" base \
        -B -m unittest discover --start-directory "$here" --pattern test_numpy.py "$@"
fi

# The system's packages serve the system's Python, which need not be the first on the path.
for python in python3 /usr/bin/python3; do
    if "$python" -c 'import pyopencl' 2>/dev/null; then
        exec "$python" -B -m unittest discover --start-directory "$here" "$@"
    fi
done
echo "These tests need Python 3, NumPy and PyOpenCL: install python3-pyopencl" >&2
exit 1
