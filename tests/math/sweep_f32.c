/*
 * Every f32 input, against libm in double.
 *
 * Calling libm 2^32 times takes a minute or more, so a screen comes first. A run of neighbouring
 * floats is so narrow that a cubic through four of libm's values matches the function there, which
 * three more values confirm. If every result is close enough to the cubic to set no record, the run
 * is done. Any other run is split, and the shortest are judged one input at a time.
 */
#include <math.h>
#include <string.h>

#include "core/util.h"
#include "math/oracles.h"
#include "math/sweep.h"

enum { BATCH = 1 << 18, LONGEST_RUN = 1 << 13, SHORTEST_RUN = 64, NODES = 7 };

/* The screen may be this far from libm, as a share of the bound: 0.002 ULP of 4. */
#define SCREEN_ERROR 0.0005

typedef struct search {
    const math_function *f;
    libm_oracle *exact;
    clarion_device *device;
    double ulps;
    finding *worst;
} search;

static float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A quick way past most results, given the exact one within `doubt`. An ULP is over 2^-24 of it. */
static bool sets_no_record(const search *s, float got, double exact, double doubt)
{
    return fabs(got - exact) + doubt < s->worst->share * s->ulps * 0x1p-24 * fabs(exact) &&
           got != 0;
}

static void judge(const search *s, float x, float got, double exact)
{
    if (sets_no_record(s, got, exact, 0))
        return;
    double share = function_error(s->f, s->device, CLARION_F32, x, got, exact);
    if (share > s->worst->share)
        *s->worst = (finding){share, fabs(got - exact) / spacing_at(CLARION_F32, exact), x};
}

static double allowed_error(const search *s, double x, double exact)
{
    verify_bound bound = function_bound(s->f, CLARION_F32, x, exact);
    return fmax(bound.ulps * spacing_at(CLARION_F32, exact), bound.absolute);
}

/* Whether the results are one value: to the bit, but for NaN. */
static bool all_alike(const float *got, int count)
{
    uint32_t differences = 0, numbers = 0;
    for (int i = 0; i < count; i++) {
        differences |= bits_of(got[i]) ^ bits_of(got[0]);
        numbers |= !isnan(got[i]);
    }
    return !differences || !numbers;
}

/* Newton's form of the cubic through y[0], y[2], y[4] and y[6], which lie at 0, 1, 2 and 3. */
typedef struct cubic {
    double differences[4];
} cubic;

static cubic cubic_through(const double y[NODES])
{
    double first = y[2] - y[0], second = y[4] - y[2], third = y[6] - y[4];
    return (cubic){{y[0], first, (second - first) / 2, (third - second - (second - first)) / 6}};
}

static double cubic_at(const cubic *c, double t)
{
    const double *d = c->differences;
    return d[0] + t * (d[1] + (t - 1) * (d[2] + (t - 2) * d[3]));
}

/* Whether each result is within `limit` of the cubic, and all have one sign. */
static bool all_near(const cubic *c, const float *got, int count, double limit)
{
    const double step = 3.0 / (count - 1);
    uint32_t misses = 0, differences = 0;
    for (int i = 0; i < count; i++) {
        misses |= !(fabs(got[i] - cubic_at(c, i * step)) <= limit);
        differences |= bits_of(got[i]) ^ bits_of(got[0]);
    }
    return !misses && differences >> 31 == 0;
}

static bool passes_screen(const search *s, const float *x, const float *got, int count)
{
    double y[NODES], allowed = INFINITY, width = (double)x[count - 1] - x[0];
    int special = 0;
    for (int k = 0; k < NODES; k++) {
        double node = k == 0 ? x[0] : x[0] + width * k / (NODES - 1);
        y[k] = s->exact(node);
        allowed = fmin(allowed, allowed_error(s, node, y[k]));
        special += !isfinite((float)y[k]);
    }
    judge(s, x[0], got[0], y[0]);
    judge(s, x[count - 1], got[count - 1], y[NODES - 1]);
    if (special > 0)
        return special == NODES && all_alike(got, count);

    cubic c = cubic_through(y);
    for (int k = 1; k < NODES; k += 2)
        if (!(fabs(cubic_at(&c, k / 2.0) - y[k]) <= allowed * SCREEN_ERROR / 2))
            return false;
    return all_near(&c, got, count, allowed * (s->worst->share + SCREEN_ERROR));
}

static void judge_each(const search *s, const float *x, const float *got, int count)
{
    for (int i = 0; i < count; i++)
        judge(s, x[i], got[i], s->exact(x[i]));
}

/* A run lies within one binade, so its inputs are evenly spaced. */
static void screen(const search *s, const float *x, const float *got, int count)
{
    if (count < SHORTEST_RUN) {
        judge_each(s, x, got, count);
    } else if (!passes_screen(s, x, got, count)) {
        int part = count / 16;
        for (int i = 0; i < count; i += part)
            screen(s, x + i, got + i, part);
    }
}

/* Far from 0, no cubic follows sin or cos. Their screen turns the run's first angle by libm's. */
static void screen_circular(const search *s, const float *x, const float *got, int count)
{
    static double step, cosines[LONGEST_RUN], sines[LONGEST_RUN];
    if (step != (double)x[1] - x[0]) {
        step = (double)x[1] - x[0];
        for (int i = 0; i < LONGEST_RUN; i++) {
            cosines[i] = cos(i * step);
            sines[i] = sin(i * step);
        }
    }
    double first = x[0], value = s->exact(first);
    double slope = s->f->op == CLARION_OP_SIN ? cos(first) : -sin(first);
    for (int i = 0; i < count; i++)
        if (!sets_no_record(s, got[i], value * cosines[i] + slope * sines[i], 0x1p-49))
            judge(s, x[i], got[i], s->exact(x[i]));
}

static void judge_run(const search *s, bool screened, const float *x, const float *got)
{
    bool is_circular = s->f->op == CLARION_OP_SIN || s->f->op == CLARION_OP_COS;
    if (!screened)
        judge_each(s, x, got, LONGEST_RUN);
    else if (is_circular && isfinite(x[0]) && fabsf(x[0]) >= 1)
        screen_circular(s, x, got, LONGEST_RUN);
    else
        screen(s, x, got, LONGEST_RUN);
}

clarion_status sweep_f32(clarion_device *device, size_t function, bool screened, finding *worst)
{
    static float x[BATCH], got[BATCH];
    const math_function *f = &math_functions[function];
    const search s = {f, libm_oracles[function], device, function_bound(f, CLARION_F32, 1, 1).ulps,
                      worst};
    *worst = (finding){0};
    /* Starting at 1/2 finds a typical error early, which the screen then has to beat. */
    for (uint64_t done = 0; done >> 32 == 0; done += BATCH) {
        for (uint32_t i = 0; i < BATCH; i++)
            x[i] = float_of(bits_of(0.5f) + (uint32_t)done + i);
        TRY(evaluate(device, f->expression, CLARION_F32, x, BATCH, got));
        for (int i = 0; i < BATCH; i += LONGEST_RUN)
            judge_run(&s, screened, x + i, got + i);
    }
    return CLARION_OK;
}
