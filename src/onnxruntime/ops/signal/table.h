/* Tables of numbers that the host computes in f64, since the device may lack it. */
#ifndef ONNXRUNTIME_OPS_SIGNAL_TABLE_H
#define ONNXRUNTIME_OPS_SIGNAL_TABLE_H

#include "onnxruntime/ops/context.h"

typedef struct table {
    clarion_tensor *tensor;
    bool is_double;
    void *data; /* NULL if the context has failed. */
} table;

/* An empty table in f32 or f64. Set each element, and then upload it, even after a failure. */
table table_start(op_context *ctx, clarion_dtype dtype, shape s);

static inline void table_set(const table *t, int64_t index, double number)
{
    if (t->is_double)
        ((double *)t->data)[index] = number;
    else
        ((float *)t->data)[index] = (float)number;
}

clarion_tensor *table_upload(op_context *ctx, table *t);

typedef struct phasor {
    double re, im;
} phasor;

/* exp(2 pi i k / n) for k in [0, n), and exactly so on the axes. */
phasor root_of_unity(int64_t k, int64_t n);

/* All n of them, each as the product of two from tables of about sqrt(n). */
typedef struct roots {
    int shift;
    const phasor *coarse, *fine;
} roots;

/* With a `sign` of -1, their conjugates. The context owns the tables. */
roots roots_make(op_context *ctx, int64_t n, int sign);

static inline phasor roots_at(const roots *r, int64_t k)
{
    phasor a = r->coarse[k >> r->shift], b = r->fine[k & (((int64_t)1 << r->shift) - 1)];
    return (phasor){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

#endif
