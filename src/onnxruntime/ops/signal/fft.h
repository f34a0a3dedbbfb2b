/* The discrete Fourier transform of any length, in O(n log n), from matmuls. */
#ifndef ONNXRUNTIME_OPS_SIGNAL_FFT_H
#define ONNXRUNTIME_OPS_SIGNAL_FFT_H

#include "onnxruntime/ops/context.h"

enum { FFT_FORWARD = -1, FFT_INVERSE = 1 };

/*
 * y[k] = the sum over j of x[j] exp(sign 2 pi i j k / n), for each k below `bins`. The inverse
 * divides by n.
 *
 * x is f32 or f64, and [parts, n, columns]: a real part, and perhaps an imaginary one. It is not
 * empty. y is [2, bins, columns].
 */
clarion_tensor *fft(op_context *ctx, clarion_tensor *x, int sign, int64_t bins);

/* x with `length` elements along its axis 1: cut, or followed by zeros. */
clarion_tensor *fft_fit(op_context *ctx, clarion_tensor *x, int64_t length);

#endif
