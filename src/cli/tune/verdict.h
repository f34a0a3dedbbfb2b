/* Whether a candidate is faster than the tuning that it would replace, beyond the noise. */
#ifndef CLI_TUNE_VERDICT_H
#define CLI_TUNE_VERDICT_H

#include <stddef.h>

enum { DUEL_ROUNDS = 15, MAX_PROBES = 8 };

/* In each round, each probe ran with both tunings, one right after the other. */
typedef struct duel {
    size_t round_count; /* From 1 to DUEL_ROUNDS. */
    size_t probe_count;
    double speedups[DUEL_ROUNDS][MAX_PROBES]; /* The best tuning's time / the candidate's. */
} duel;

typedef enum verdict {
    VERDICT_OPEN, /* More rounds are needed. */
    VERDICT_FASTER,
    VERDICT_NO_GAIN,
    VERDICT_MIXED /* Faster on the whole, at the cost of one of the probes. */
} verdict;

/*
 * A round's speedup is the geometric mean over the probes. A candidate is faster if that is above
 * 1.01 in 13 of 15 rounds, which noise alone does less than once in 270 times whatever its size; if
 * its median is at least 1.03; and if no probe's median is below 0.95.
 */
verdict duel_verdict(const duel *d);

/* The median over the rounds so far. */
double duel_speedup(const duel *d);

#endif
