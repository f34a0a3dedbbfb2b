#include "cli/tune/search.h"

#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/timing.h"
#include "cli/tune/probes.h"
#include "core/options.h"

/* A value for each of the tuner's knobs. NULL is the default. */
typedef struct tuning {
    const char *values[MAX_KNOBS];
} tuning;

typedef struct search {
    const tuner *tuner;
    double deadline;
    probe_set probes;
    tuning best;
    clarion_device *holder; /* Has the best tuning. */
    size_t planned, tried, kept, rejected;
} search;

clarion_status tuner_open_device(const tuner *t, const char *const *more, clarion_device **device,
                                 clarion_message *error)
{
    const text_list *given = &t->args->options;
    size_t count = 0;
    while (more[count])
        count++;
    const char **options = calloc(given->count + count + 1, sizeof *options);
    if (!options)
        return FAIL_MEMORY(error);
    memcpy(options, given->items, given->count * sizeof *options);
    memcpy(options + given->count, more, count * sizeof *options);
    clarion_status status = clarion_device_open(t->args->device, options, device);
    free(options);
    return checked(status, error);
}

const char *knob_value_in(const clarion_opencl_knob *knob, const char *tuning_text)
{
    const char *found = NULL;
    clarion_message all, pair;
    message_set(&all, ",%s,", tuning_text);
    for (const char *const *value = knob->values; *value; value++) {
        message_set(&pair, ",%s:%s,", knob->name, *value);
        found = strstr(all.text, pair.text) ? *value : found;
    }
    return found;
}

static clarion_message format_tuning(const tuner *t, const tuning *chosen)
{
    clarion_message text = {""};
    for (size_t i = 0; i < t->knob_count; i++)
        if (chosen->values[i])
            message_append(&text, "%s%s:%s", text.text[0] ? "," : "", t->knobs[i]->name,
                           chosen->values[i]);
    if (!text.text[0])
        message_set(&text, "off");
    return text;
}

/* CLBlast ignores the knobs. The disk cache is off, so that losing candidates do not fill it. */
static clarion_status open_tuned(const tuner *t, const tuning *chosen, clarion_device **device,
                                 clarion_message *error)
{
    clarion_message option = format_tuning(t, chosen);
    message_prepend(&option, "tuning=");
    const char *const more[] = {option.text, "gemm=own", "cache_dir=off", NULL};
    return tuner_open_device(t, more, device, error);
}

static clarion_status save(const tuner *t, const tuning *chosen, clarion_message *error)
{
    return t->table->save(t->info, t->schedule, format_tuning(t, chosen).text,
                          t->args->options.items, error);
}

static bool has_time(const search *s)
{
    return seconds_now() < s->deadline;
}

/* The first run is a warm-up: it moves the tensors to this handle, and fills the caches. */
static clarion_status time_warm(probe *p, clarion_device *device, double *seconds,
                                clarion_message *error)
{
    TRY(probe_time(p, device, seconds, error));
    return probe_time(p, device, seconds, error);
}

/* The two take turns to go first, so that a clock that speeds up or slows down favours neither. */
static clarion_status play_round(search *s, clarion_device *candidate, duel *d,
                                 clarion_message *error)
{
    clarion_device *devices[] = {s->holder, candidate};
    size_t first = d->round_count % 2;
    for (size_t i = 0; i < s->probes.count; i++) {
        double seconds[2];
        TRY(time_warm(&s->probes.probes[i], devices[first], &seconds[first], error));
        TRY(time_warm(&s->probes.probes[i], devices[!first], &seconds[!first], error));
        d->speedups[d->round_count][i] = seconds[0] / seconds[1];
    }
    d->round_count++;
    return CLARION_OK;
}

/* Any failure is blamed on the candidate. The verdict stays open if time runs out. */
static clarion_status judge(search *s, clarion_device *candidate, duel *d, verdict *outcome,
                            clarion_message *error)
{
    probe_set *set = &s->probes;
    *d = (duel){.probe_count = set->count};
    *outcome = VERDICT_OPEN;
    for (size_t i = 0; i < set->count && has_time(s); i++)
        TRY(probe_check(set, &set->probes[i], candidate, error));
    while (*outcome == VERDICT_OPEN && has_time(s)) {
        TRY(play_round(s, candidate, d, error));
        *outcome = duel_verdict(d);
    }
    for (size_t i = 0; i < set->count && *outcome == VERDICT_FASTER; i++)
        TRY(probe_verify(&set->probes[i], candidate, error));
    return CLARION_OK;
}

static clarion_status try_value(search *s, size_t knob, const char *value, clarion_message *error)
{
    static const char *const outcomes[] = {
        [VERDICT_FASTER] = "kept",
        [VERDICT_NO_GAIN] = "no clear gain",
        [VERDICT_MIXED] = "some ops are slower",
    };
    tuning next = s->best;
    next.values[knob] = value;
    /* The name goes out first, so that a driver that crashes or hangs shows where. */
    fprintf(stderr, "[%2zu/%zu] %-16s %-8s ", s->tried + 1, s->planned, s->tuner->knobs[knob]->name,
            value ? value : "default");

    clarion_device *candidate = NULL;
    clarion_message why;
    duel d;
    verdict outcome = VERDICT_OPEN;
    bool is_right = open_tuned(s->tuner, &next, &candidate, &why) == CLARION_OK &&
                    judge(s, candidate, &d, &outcome, &why) == CLARION_OK;
    if (!is_right)
        fprintf(stderr, "REJECTED: %s\n", why.text);
    else if (outcome == VERDICT_OPEN)
        fprintf(stderr, "out of time\n");
    else
        fprintf(stderr, "%5.2f times as fast: %s\n", duel_speedup(&d), outcomes[outcome]);
    s->tried += !is_right || outcome != VERDICT_OPEN;
    s->rejected += !is_right;
    if (!is_right || outcome != VERDICT_FASTER) {
        clarion_device_release(candidate);
        /* If the device is lost, nothing more can be learnt. */
        return checked(clarion_device_sync(s->probes.untuned), error);
    }
    clarion_device_release(s->holder);
    s->holder = candidate;
    s->best = next;
    s->kept++;
    return save(s->tuner, &next, error);
}

static clarion_status search_knob(search *s, size_t index, clarion_message *error)
{
    const clarion_opencl_knob *knob = s->tuner->knobs[index];
    if (!s->probes.work || strcmp(s->probes.work, knob->work) != 0) {
        probes_free(&s->probes);
        fprintf(stderr, "        preparing to time %s\n", knob->work);
        TRY(probes_make(&s->probes, knob->work, s->deadline, error));
    }
    /* The current value needs no trial, so the default is tried in its turn. */
    const char *at_first = s->best.values[index];
    for (const char *const *value = knob->values; *value && has_time(s); value++)
        TRY(try_value(s, index, *value == at_first ? NULL : *value, error));
    return CLARION_OK;
}

static bool is_wanted(const tuner *t, size_t index)
{
    size_t unused;
    return t->args->words.count == 0 ||
           choice_find(t->args->words.items, t->knobs[index]->name, &unused);
}

static clarion_status run_search(search *s, clarion_message *error)
{
    const tuner *t = s->tuner;
    TRY(save(t, &s->best, error)); /* Find an unwritable folder before the search. */
    TRY(open_tuned(t, &(tuning){{NULL}}, &s->probes.untuned, error));
    TRY(open_tuned(t, &s->best, &s->holder, error));
    for (size_t i = 0; i < t->knob_count && has_time(s); i++)
        if (is_wanted(t, i))
            TRY(search_knob(s, i, error));
    return CLARION_OK;
}

clarion_status tuner_search(const tuner *t, const char *saved, double seconds,
                            clarion_message *error)
{
    double start = seconds_now();
    search s = {.tuner = t, .deadline = start + seconds};
    for (size_t i = 0; i < t->knob_count; i++) {
        s.best.values[i] = knob_value_in(t->knobs[i], saved);
        for (const char *const *value = t->knobs[i]->values; *value; value++)
            s.planned += is_wanted(t, i);
    }
    clarion_status status = run_search(&s, error);
    probes_free(&s.probes);
    clarion_device_release(s.holder);
    clarion_device_release(s.probes.untuned);
    TRY(status);

    printf("Tried %zu of %zu candidates in %.0f s: %zu kept, %zu rejected as wrong or failing.\n",
           s.tried, s.planned, seconds_now() - start, s.kept, s.rejected);
    if (s.tried < s.planned)
        printf("Time ran out. For the rest, raise --budget or name their knobs.\n");
    if (s.rejected)
        printf("A rejection is a fault of Clarion or of the driver; please report it.\n");
    printf("\n");
    return CLARION_OK;
}
