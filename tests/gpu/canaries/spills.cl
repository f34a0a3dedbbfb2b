/*
 * FLOATS values, 80 or 320, that are live throughout a loop. They have names, so that no compiler
 * sees an array.
 */
#define FIVE(step, p) step(p##0) step(p##1) step(p##2) step(p##3) step(p##4)
#if FLOATS == 80
#define EACH(step) FIVE(step, a)
#else
#define EACH(step) FIVE(step, a) FIVE(step, b) FIVE(step, c) FIVE(step, d)
#endif

#define LOAD(v) float16 v = *(in += n);
#define UPDATE(v) v = mad(v, x[k].s0, v.s123456789abcdef0);
#define STORE(v) *(out += n) = v;

__kernel void spills(__global float16 *x, int n)
{
    __global float16 *in = x + get_global_id(0), *out = in;
    EACH(LOAD)
    for (int k = 0; k < n; k++) {
        EACH(UPDATE)
    }
    EACH(STORE)
}
