/*
 * Stockham's form of the Cooley-Tukey algorithm. With n = radix * rest, a stage multiplies
 * x[radix, rest, columns] by the matrix of a short transform, and by twiddles as it swaps the first
 * two axes. That leaves transforms of length `rest`, with `radix` times as many columns, and their
 * results are in order. The columns are last so that every matmul is one wide, real GEMM.
 *
 * A length with a large prime factor becomes a convolution, by Bluestein's algorithm.
 */
#include "onnxruntime/ops/signal/fft.h"

#include "onnxruntime/ops/signal/table.h"

/* A stage costs 4 * radix multiply-adds for each element, and two passes over memory. */
enum { USUAL_RADIX = 32, MAX_RADIX = 128 };

/* 0 if n has no factor that is small enough. */
static int64_t choose_radix(int64_t n)
{
    if (n <= MAX_RADIX)
        return n;
    for (int64_t radix = USUAL_RADIX; radix > 1; radix--) {
        if (n % radix == 0 && radix * radix <= n)
            return radix;
    }
    for (int64_t radix = USUAL_RADIX + 1; radix <= MAX_RADIX; radix++) {
        if (n % radix == 0)
            return radix;
    }
    return 0;
}

static bool has_small_factors(int64_t n)
{
    for (int64_t radix; n > 1 && (radix = choose_radix(n));)
        n /= radix;
    return n == 1;
}

/* The first `bins` results of a short transform, times `scale`, as [2 * bins, parts * radix]. */
static clarion_tensor *make_matrix(op_context *ctx, clarion_dtype dtype, int64_t parts,
                                   int64_t radix, int64_t bins, int sign, double scale)
{
    int64_t width = parts * radix;
    roots w = roots_make(ctx, radix, sign);
    table t = table_start(ctx, dtype, (shape){2, {2 * bins, width}});
    for (int64_t k = 0; t.data && k < bins; k++) {
        for (int64_t j = 0; j < radix; j++) {
            phasor root = roots_at(&w, j * k % radix);
            int64_t re = k * width + j, im = re + bins * width;
            table_set(&t, re, scale * root.re);
            table_set(&t, im, scale * root.im);
            if (parts == 2) {
                table_set(&t, re + radix, -scale * root.im);
                table_set(&t, im + radix, scale * root.re);
            }
        }
    }
    return table_upload(ctx, &t);
}

/* [2, radix, rest, 1]. */
static clarion_tensor *make_twiddles(op_context *ctx, clarion_dtype dtype, int64_t radix,
                                     int64_t rest, int sign)
{
    int64_t n = radix * rest;
    table t = table_start(ctx, dtype, (shape){4, {2, radix, rest, 1}});
    roots w = roots_make(ctx, n, sign);
    for (int64_t k = 0; ctx->status == CLARION_OK && k < radix; k++) {
        for (int64_t j = 0; j < rest; j++) {
            phasor root = roots_at(&w, j * k);
            table_set(&t, k * rest + j, root.re);
            table_set(&t, n + k * rest + j, root.im);
        }
    }
    return table_upload(ctx, &t);
}

static clarion_tensor *part(op_context *ctx, clarion_tensor *z, int64_t k)
{
    return ctx_slice(ctx, z, 0, k, k + 1, 1);
}

/* product = z * w, for complex numbers whose parts are along the first axis. z may be real. */
static void multiply_into(op_context *ctx, clarion_tensor *product, clarion_tensor *z,
                          clarion_tensor *w)
{
    bool is_real = shape_of(z).sizes[0] == 1;
    clarion_tensor *inputs[] = {part(ctx, z, 0), part(ctx, w, 0), part(ctx, w, 1),
                                is_real ? NULL : part(ctx, z, 1)};
    clarion_tensor *outputs[] = {part(ctx, product, 0), part(ctx, product, 1)};
    const char *text = is_real ? "a * c, a * d" : "a * c - d * b, a * d + b * c";
    clarion_expression *expression;
    if (ctx->status || !ctx_check(ctx, clarion_expression_parse(text, &expression)))
        return;
    ctx_check(ctx,
              clarion_expression_run(ctx->device, expression, inputs, is_real ? 3 : 4, outputs, 2));
    clarion_expression_release(expression);
}

/* Room for complex numbers in the shape of x. */
static clarion_tensor *create_complex(op_context *ctx, const clarion_tensor *x)
{
    shape s = shape_of(x);
    s.sizes[0] = 2;
    return CALL(ctx, clarion_tensor_create, clarion_tensor_dtype(x), s.sizes, s.rank);
}

static clarion_tensor *multiply(op_context *ctx, clarion_tensor *z, clarion_tensor *w)
{
    clarion_tensor *product = create_complex(ctx, z);
    multiply_into(ctx, product, z, w);
    return product;
}

/* A stage before the last, from x to `next` by way of `sums`. x may be `next`. */
static void run_stage(op_context *ctx, clarion_tensor *x, clarion_tensor *sums,
                      clarion_tensor *next, int64_t radix, int64_t rest, int sign)
{
    clarion_dtype dtype = clarion_tensor_dtype(x);
    int64_t parts = shape_of(x).sizes[0];
    clarion_tensor *matrix = make_matrix(ctx, dtype, parts, radix, radix, sign, 1);
    x = ctx_reshape(ctx, x, (shape){2, {parts * radix, -1}});
    sums = ctx_reshape(ctx, sums, (shape){2, {2 * radix, -1}});
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_matmul(ctx->device, matrix, x, CLARION_DTYPE_NONE, &sums));
    sums = ctx_reshape(ctx, sums, (shape){4, {2, radix, rest, -1}});
    next = ctx_reshape(ctx, next, (shape){4, {2, rest, radix, -1}});
    next = ctx_permute(ctx, next, (int64_t[]){0, 2, 1, 3}, 4);
    multiply_into(ctx, next, sums, make_twiddles(ctx, dtype, radix, rest, sign));
}

static clarion_tensor *run_stages(op_context *ctx, clarion_tensor *x, int sign, int64_t bins,
                                  double scale)
{
    const shape size = shape_of(x);
    clarion_dtype dtype = clarion_tensor_dtype(x);
    int64_t rest = size.sizes[1];
    clarion_tensor *sums = rest > MAX_RADIX ? create_complex(ctx, x) : NULL;
    clarion_tensor *next = rest > MAX_RADIX ? create_complex(ctx, x) : NULL;
    for (; ctx->status == CLARION_OK && rest > MAX_RADIX; x = next) {
        int64_t radix = choose_radix(rest);
        rest /= radix;
        run_stage(ctx, x, sums, next, radix, rest, sign);
    }
    int64_t parts = shape_of(x).sizes[0], last_bins = divide_up(bins, size.sizes[1] / rest);
    clarion_tensor *matrix = make_matrix(ctx, dtype, parts, rest, last_bins, sign, scale);
    x = ctx_reshape(ctx, x, (shape){2, {parts * rest, -1}});
    clarion_tensor *y = CALL(ctx, clarion_matmul, matrix, x, CLARION_DTYPE_NONE);
    return ctx_slice(ctx, ctx_reshape(ctx, y, (shape){3, {2, -1, size.sizes[2]}}), 1, 0, bins, 1);
}

/* The stages have a context of their own, so that the next transform can use their buffers. */
static clarion_tensor *cooley_tukey(op_context *ctx, clarion_tensor *x, int sign, int64_t bins,
                                    double scale)
{
    if (ctx->status)
        return NULL;
    op_context stages = {.device = ctx->device};
    clarion_tensor *y = clarion_tensor_retain(run_stages(&stages, x, sign, bins, scale));
    ctx_clear(&stages);
    ctx->status = stages.status;
    return ctx_keep(ctx, y);
}

/*
 * exp(sign pi i j^2 / n) for j in (-n, n), as [2, length, 1]. A negative j counts from the end, and
 * the rest is zero.
 */
static clarion_tensor *make_chirp(op_context *ctx, clarion_dtype dtype, int64_t n, int64_t length,
                                  int sign)
{
    table t = table_start(ctx, dtype, (shape){3, {2, length, 1}});
    roots w = roots_make(ctx, 2 * n, sign);
    for (int64_t j = 0, square = 0; ctx->status == CLARION_OK && j <= length / 2; j++) {
        phasor root = j < n ? roots_at(&w, square) : (phasor){0};
        int64_t mirror = j ? length - j : 0;
        table_set(&t, j, root.re);
        table_set(&t, mirror, root.re);
        table_set(&t, length + j, root.im);
        table_set(&t, length + mirror, root.im);
        square = (square + 2 * j + 1) % (2 * n);
    }
    return table_upload(ctx, &t);
}

/* Since 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution between two chirps. */
static clarion_tensor *bluestein(op_context *ctx, clarion_tensor *x, int sign, int64_t bins,
                                 double scale)
{
    clarion_dtype dtype = clarion_tensor_dtype(x);
    int64_t n = shape_of(x).sizes[1];
    /* At least 2 n, with small factors. */
    int64_t length = round_up(2 * n, divide_up(floor_power_of_two(n), 8));
    clarion_tensor *filter = make_chirp(ctx, dtype, n, length, -sign);
    clarion_tensor *chirp = make_chirp(ctx, dtype, n, 2 * n, sign);
    filter = cooley_tukey(ctx, filter, FFT_FORWARD, length, scale / (double)length);

    x = fft_fit(ctx, multiply(ctx, x, fft_fit(ctx, chirp, n)), length);
    x = cooley_tukey(ctx, x, FFT_FORWARD, length, 1);
    multiply_into(ctx, x, x, filter);
    x = cooley_tukey(ctx, x, FFT_INVERSE, bins, 1);
    return multiply(ctx, x, fft_fit(ctx, chirp, bins));
}

clarion_tensor *fft(op_context *ctx, clarion_tensor *x, int sign, int64_t bins)
{
    if (ctx->status)
        return NULL;
    int64_t n = shape_of(x).sizes[1];
    double scale = sign == FFT_INVERSE ? 1 / (double)n : 1;
    return (has_small_factors(n) ? cooley_tukey : bluestein)(ctx, x, sign, bins, scale);
}

clarion_tensor *fft_fit(op_context *ctx, clarion_tensor *x, int64_t length)
{
    const int64_t before[3] = {0}, after[] = {0, length - shape_of(x).sizes[1], 0};
    if (after[1] <= 0)
        return ctx_slice(ctx, x, 1, 0, length, 1);
    return CALL(ctx, clarion_pad, x, before, after, 3, clarion_scalar_int(0));
}
