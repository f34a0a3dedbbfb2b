# shellcheck shell=sh disable=SC2154
# Sourced before each test, with top_srcdir and top_builddir set.

# The user chooses the device, and nothing else.
for variable in $(env | sed -n 's/^\(CLARION_[A-Za-z0-9_]*\)=.*/\1/p'); do
    test "$variable" = CLARION_DEVICE || unset "$variable"
done

# Compiled programs stay in the build folder: ours, PoCL's, and any other driver's.
XDG_CACHE_HOME=$top_builddir/tests/cache
CLARION_CACHE_DIR=$XDG_CACHE_HOME/clarion
POCL_CACHE_DIR=$XDG_CACHE_HOME/pocl
mkdir -p "$XDG_CACHE_HOME"

export top_srcdir top_builddir XDG_CACHE_HOME CLARION_CACHE_DIR POCL_CACHE_DIR
