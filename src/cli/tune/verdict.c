#include "cli/tune/verdict.h"

#include <math.h>

#include "cli/timing.h"

enum { MOST_LOST_ROUNDS = 2 };
static const double ROUND_MARGIN = 1.01, LEAST_SPEEDUP = 1.03, LEAST_PROBE_SPEEDUP = 0.95;

/* A coarse clock may give a time of zero, which counts as a tie. */
static double speedup_at(const duel *d, size_t round, size_t probe)
{
    double speedup = d->speedups[round][probe];
    return isfinite(speedup) && speedup > 0 ? speedup : 1;
}

static double round_speedup(const duel *d, size_t round)
{
    double sum = 0;
    for (size_t probe = 0; probe < d->probe_count; probe++)
        sum += log(speedup_at(d, round, probe));
    return exp(sum / (double)d->probe_count);
}

static double probe_speedup(const duel *d, size_t probe)
{
    double speedups[DUEL_ROUNDS];
    for (size_t round = 0; round < d->round_count; round++)
        speedups[round] = speedup_at(d, round, probe);
    return median_of(speedups, d->round_count);
}

double duel_speedup(const duel *d)
{
    double speedups[DUEL_ROUNDS];
    for (size_t round = 0; round < d->round_count; round++)
        speedups[round] = round_speedup(d, round);
    return median_of(speedups, d->round_count);
}

verdict duel_verdict(const duel *d)
{
    size_t lost = 0;
    for (size_t round = 0; round < d->round_count; round++)
        lost += !(round_speedup(d, round) > ROUND_MARGIN);
    if (lost > MOST_LOST_ROUNDS)
        return VERDICT_NO_GAIN;
    if (d->round_count < DUEL_ROUNDS)
        return VERDICT_OPEN;
    if (duel_speedup(d) < LEAST_SPEEDUP)
        return VERDICT_NO_GAIN;
    for (size_t probe = 0; probe < d->probe_count; probe++)
        if (probe_speedup(d, probe) < LEAST_PROBE_SPEEDUP)
            return VERDICT_MIXED;
    return VERDICT_FASTER;
}
