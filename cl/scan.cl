/*
 * Running sums. A line is cut into chunks of steps, and a unit is one chunk. Where there are
 * several, one launch sums each into TOTALS, the host scans those, and a second launch starts each
 * chunk from the total before it. A work-item reads each vector before it writes it.
 *
 * With ALONG, loop 0 is the axis, and a step is the line's next vector. Otherwise loop 1 is the
 * axis, each lane has a line of its own, and a step is their next elements. The geometry holds
 * TOTALS at chunk 0.
 */
#include "math/sum.cl"
#include "storage/access.cl"
#include "units.cl"

enum { X, TOTALS, OUT };
enum { ONLY_PASS, TOTALS_PASS, LAST_PASS };

typedef struct {
    index_t depth;
    index_t pass;
    index_t steps; /* In a line. */
    index_t chunk_steps;
    index_t chunks;
    index_t chunk_stride; /* In TOTALS. */
} work;

#if IS_INTEGER
typedef vector_t running;
#define PLUS(a, b) FN(op_add)(a, b)
#define RUNNING_START() ((vector_t)0)
#define RUNNING_ADD(sum, term) PLUS(sum, term)
#define RUNNING_TOTAL(sum) (sum)
#else
typedef FN(sum) running;
#define PLUS(a, b) ((a) + (b))
#define RUNNING_START() FN(sum_start)()
#define RUNNING_ADD(sum, term) FN(sum_add)(sum, term)
#define RUNNING_TOTAL(sum) FN(sum_total)(sum)
#endif

/* The running sums of a vector's lanes, by doubling. */
INLINE vector_t scan_lanes(vector_t x)
{
    UNROLL
    for (int distance = 1; distance < WIDTH; distance *= 2) {
        FN(split) from = {x}, shifted;
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            shifted.lanes[i] = i < distance ? 0 : from.lanes[(i - distance) & (WIDTH - 1)];
        x = PLUS(x, shifted.whole);
    }
    return x;
}

INLINE vector_t last_lane(vector_t x)
{
    FN(split) all = {x};
    return (vector_t)all.lanes[WIDTH - 1];
}

#if ALONG
#define STEP_PLACE(operand) PLACE(&g, at, operand, step)
#else
#define STEP_PLACE(operand) (PLACE(&g, at, operand, vector) + step * STRIDE(&g, 1, operand))
#endif

__kernel void scan(const __global X_t *x, __global lane_t *totals, __global OUT_t *out, geometry g,
                   work w, unit_range range)
{
    FOR_EACH_UNIT (unit, range) {
        index_t row = unit, vector = ALONG ? 0 : split_off(&row, vectors_per_row(&g));
        index_t chunk = split_off(&row, w.chunks);
        cursor at = advance(&g, origin(&g), row, ALONG ? 1 : 2, w.depth);
        __global lane_t *total = totals + PLACE(&g, at, TOTALS, vector) + chunk * w.chunk_stride;
        int total_lanes = ALONG ? 1 : lanes_of(&g, vector);

        running sum = RUNNING_START();
        if (w.pass == LAST_PASS && chunk > 0)
            sum = RUNNING_ADD(sum, FN(load_strided)(total - w.chunk_stride, LANE_STRIDE(&g, TOTALS),
                                                    total_lanes));
        index_t first = chunk * w.chunk_steps, end = least(first + w.chunk_steps, w.steps);
        for (index_t step = first; step < end; step++) {
            int lanes = lanes_of(&g, ALONG ? step : vector);
            vector_t terms = LOAD_X(x + STEP_PLACE(X), LANE_STRIDE(&g, X), lanes);
#if ALONG
            terms = scan_lanes(terms);
            vector_t y = PLUS(RUNNING_TOTAL(sum), terms);
            sum = RUNNING_ADD(sum, last_lane(terms));
#else
            sum = RUNNING_ADD(sum, terms);
            vector_t y = RUNNING_TOTAL(sum);
#endif
            if (w.pass != TOTALS_PASS)
                STORE_OUT(out + STEP_PLACE(OUT), LANE_STRIDE(&g, OUT), lanes, y);
        }
        if (w.pass == TOTALS_PASS)
            FN(store_strided)(total, LANE_STRIDE(&g, TOTALS), total_lanes, RUNNING_TOTAL(sum));
    }
}
