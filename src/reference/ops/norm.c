/* Norms and their gradients. They work in place: no element is read after it is written. */
#include <math.h>

#include "reference/elements.h"
#include "reference/slots.h"

typedef struct position {
    int64_t sample, channel, spatial;
} position;

static int64_t at(const clarion_view *view, position p)
{
    return view->offset + p.sample * view->strides[0] + p.channel * view->strides[1] +
           p.spatial * view->strides[2];
}

static wide load(const clarion_view *view, position p)
{
    return element_load_real(view, at(view, p));
}

static wide load_or(const clarion_view *vector, int64_t index, wide absent)
{
    return vector ? element_load_real(vector, vector->offset + index) : absent;
}

static void store_if_wanted(const clarion_view *vector, int64_t index, wide value)
{
    if (vector)
        element_store_real(vector, vector->offset + index, value);
}

static bool has(const clarion_norm_args *args, uint32_t flag)
{
    return args->flags & flag;
}

static int64_t channels_per_group(const clarion_norm_args *args)
{
    return args->x->shape[1] / args->groups;
}

static int64_t group_count(const clarion_norm_args *args)
{
    return args->groups * (has(args, CLARION_NORM_SPANS_BATCH) ? 1 : args->x->shape[0]);
}

static int64_t group_size(const clarion_norm_args *args)
{
    return view_count(args->x) / group_count(args);
}

static position group_element(const clarion_norm_args *args, int64_t group, int64_t index)
{
    int64_t spatial_size = args->x->shape[2];
    int64_t channels = channels_per_group(args);
    return (position){group / args->groups + index / spatial_size / channels,
                      group % args->groups * channels + index / spatial_size % channels,
                      index % spatial_size};
}

static int64_t group_at(const clarion_norm_args *args, position p)
{
    int64_t sample = has(args, CLARION_NORM_SPANS_BATCH) ? 0 : p.sample;
    return sample * args->groups + p.channel / channels_per_group(args);
}

typedef struct moments {
    wide mean, deviation; /* The second is sqrt(variance + eps). */
} moments;

static moments given_moments(const clarion_norm_args *args, int64_t group)
{
    wide spread = load_or(args->spread, group, 0);
    return (moments){load_or(args->mean, group, 0),
                     has(args, CLARION_NORM_BY_VARIANCE) ? sqrtl(spread + args->eps) : 1 / spread};
}

static void blend(const clarion_norm_args *args, const clarion_view *old, const clarion_view *new,
                  int64_t group, wide batch)
{
    wide momentum = args->momentum;
    store_if_wanted(new, group, momentum * load_or(old, group, 0) + (1 - momentum) * batch);
}

static moments compute_and_save_stats(const clarion_norm_args *args, int64_t group)
{
    int64_t size = group_size(args);
    exact_sum sum = {0};
    for (int64_t i = 0; i < size && !has(args, CLARION_NORM_UNCENTERED); i++)
        exact_sum_add(&sum, load(args->x, group_element(args, group, i)));
    wide mean = exact_sum_total(&sum) / size;

    exact_sum squares = {0};
    for (int64_t i = 0; i < size; i++) {
        wide distance = load(args->x, group_element(args, group, i)) - mean;
        exact_sum_add(&squares, distance * distance);
    }
    wide variance = exact_sum_total(&squares) / size;
    wide deviation = sqrtl(variance + args->eps);

    store_if_wanted(args->mean, group, mean);
    store_if_wanted(args->spread, group,
                    has(args, CLARION_NORM_BY_VARIANCE) ? variance : 1 / deviation);
    blend(args, args->running_mean, args->new_mean, group, mean);
    blend(args, args->running_var, args->new_var, group,
          exact_sum_total(&squares) / (size - has(args, CLARION_NORM_UNBIASED_VAR)));
    return (moments){mean, deviation};
}

static wide x_hat(const clarion_norm_args *args, position p, moments m)
{
    return (load(args->x, p) - m.mean) / m.deviation;
}

static void forward_group(const clarion_norm_args *args, int64_t group)
{
    moments m = has(args, CLARION_NORM_FROZEN) ? given_moments(args, group)
                                               : compute_and_save_stats(args, group);
    for (int64_t i = 0, size = group_size(args); i < size; i++) {
        position p = group_element(args, group, i);
        wide y = x_hat(args, p, m) * load_or(args->scale, p.channel, 1);
        element_store_real(args->out, at(args->out, p), y + load_or(args->bias, p.channel, -0.0L));
    }
}

static void backward_channel(const clarion_norm_args *args, int64_t channel)
{
    exact_sum dscale = {0};
    exact_sum dbias = {0};
    for (position p = {0, channel, 0}; p.sample < args->x->shape[0]; p.sample++) {
        moments m = given_moments(args, group_at(args, p));
        for (p.spatial = 0; p.spatial < args->x->shape[2]; p.spatial++) {
            exact_sum_add(&dscale, load(args->dy, p) * x_hat(args, p, m));
            exact_sum_add(&dbias, load(args->dy, p));
        }
    }
    store_if_wanted(args->dscale, channel, exact_sum_total(&dscale));
    store_if_wanted(args->dbias, channel, exact_sum_total(&dbias));
}

/* The gradient with respect to x_hat. */
static wide x_hat_gradient(const clarion_norm_args *args, position p)
{
    return load(args->dy, p) * load_or(args->scale, p.channel, 1);
}

/* By the chain rule: x reaches the loss directly, through the mean, and through the deviation. */
static void backward_group(const clarion_norm_args *args, int64_t group)
{
    int64_t size = group_size(args);
    moments m = given_moments(args, group);
    exact_sum at_mean = {0};
    exact_sum at_deviation = {0};
    for (int64_t i = 0; i < size; i++) {
        position p = group_element(args, group, i);
        wide direct = x_hat_gradient(args, p) / m.deviation;
        exact_sum_add(&at_mean, has(args, CLARION_NORM_UNCENTERED) ? 0 : -direct);
        exact_sum_add(&at_deviation, -direct * x_hat(args, p, m));
    }

    for (int64_t i = 0; i < size; i++) {
        position p = group_element(args, group, i);
        wide dx = x_hat_gradient(args, p) / m.deviation;
        if (!has(args, CLARION_NORM_FROZEN))
            dx += (exact_sum_total(&at_mean) + exact_sum_total(&at_deviation) * x_hat(args, p, m)) /
                  size;
        element_store_real(args->out, at(args->out, p), dx);
    }
}

clarion_status reference_normalize(clarion_queue *queue, const clarion_norm_args *args,
                                   clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    for (int64_t channel = 0; args->dy && channel < args->x->shape[1]; channel++)
        backward_channel(args, channel);
    for (int64_t group = 0; group < group_count(args); group++)
        (args->dy ? backward_group : forward_group)(args, group);
    return CLARION_OK;
}
