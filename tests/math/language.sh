#!/bin/sh
# Kernels keep those rules of OpenCL C that the drivers here do not enforce.
# shellcheck disable=SC2154
set -u
status=0

# The aliasing rule. Memory is reached as lanes or as vectors of them, both of which follow T, or as
# bytes. A cast to a pointer to any other type breaks the rule, and one to a private pointer also
# keeps its variable out of registers on Mesa.
cast='\((const |volatile |__[a-z]+ )*[A-Za-z_0-9]+(\([a-z_]+\))? \*\)'
allowed='void \*|__(global|local) (lane_t|real_t|vector_t|(PART_FN\()?unaligned\)?|uchar) \*'
# The GEMM's READ_ macros cast to their first argument, which must be their buffer's own type.
cast="$cast"'|READ_(AT|UP_TO|BYTES)\([^,]*, [^,]*,'
allowed="$allowed"'|gemm\.cl:[0-9]+:(\(const __global type \*\)|READ_[A-Z_]+\(type, buffer,)'
allowed="$allowed"'|\(A_(t|vector), a,|\(B_(t|vector), b,'
# A packed weight is three arrays in one buffer of ints, and each is read only as its own type. The
# local memory for x_step is declared as vectors for their alignment, and never used as such.
allowed="$allowed"'|quantized/[a-z]+\.cl:[0-9]+:\(const __global (int4|int16|SCALES_t|ZEROS_t) \*'
allowed="$allowed"'|quantized/cpu\.cl:[0-9]+:\(__local x_step \*'
if grep -rnoE --include='*.cl' "$cast" "$top_srcdir/cl" | grep -vE "$allowed"; then
    echo "FAIL: those casts break the aliasing rule"
    status=1
fi

# The limit on __constant variables, in an expression that has every polynomial. At 0 it is
# 1 + 1 + 1/2 + ln 2.
every='exp(x) + log1p(x) + asin(x) + atan(x) + sinh(x) + erf(x) + erfc(x) + gelu(x)'
every="$every + gelu_backward(x, 1) + softplus(x)"
OPENCL_LAYERS=$top_builddir/tests/layer/.libs/imitation.so TEST_IMITATION=few-constants \
    "$top_builddir/clarion" eval "$every" 'x=[0]' | grep -F '[3.19314' || {
    echo "FAIL: an expression with many polynomials"
    status=1
}
exit $status
