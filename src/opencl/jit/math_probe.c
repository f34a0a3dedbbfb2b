#include "opencl/jit/math_probe.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/scalar.h"
#include "opencl/jit/program.h"
#include "opencl/jit/state.h"
#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/memory/transfer.h"

/* Change the number whenever the probe would find something else. */
#define CACHE_SUBJECT "math probe 2"

enum { INPUT_COUNT = 8192, PROBE_WIDTH = 4, ALL_FUNCTIONS = (1 << ROOT_FUNCTIONS) - 1 };

typedef struct precision {
    clarion_dtype dtype;
    int first_root;
    int digits;
    double least_normal, greatest;
} precision;

static const precision precisions[] = {
    {CLARION_F32, 0, FLT_MANT_DIG, FLT_MIN, FLT_MAX},
    {CLARION_F64, ROOT_FUNCTIONS, DBL_MANT_DIG, DBL_MIN, DBL_MAX},
};

/*
 * The special values, and then significands that the golden ratio spreads evenly. Half of them lie
 * in [1, 4), where a root's errors repeat, and half in every binade from the least denormal up.
 */
static double hard_input(const precision *p, int index)
{
    const double epsilon = ldexp(1, 1 - p->digits), least = p->least_normal * epsilon;
    const double specials[] = {
        0.0,   -0.0,   INFINITY,        -INFINITY,   NAN,         -1,          1,
        least, -least, p->least_normal, p->greatest, 1 + epsilon, 2 - epsilon, 4 - 2 * epsilon};
    if (index < (int)COUNT_OF(specials))
        return specials[index];
    double significand = 1 + fmod(index * 0.6180339887498949, 1) + index * epsilon;
    int binades = ilogb(p->greatest) - ilogb(least) + 1;
    return ldexp(significand, index % 2 ? index / 2 % 2 : ilogb(least) + index / 2 % binades);
}

static double error_in_ulps(const precision *p, bool denormals, root_function function, double x,
                            double got)
{
    long double root = function == ROOT_RECIPROCAL ? x : sqrtl(x);
    long double exact = function == ROOT_SQRT ? root : 1 / root;
    if (!denormals && (fabs(x) < p->least_normal && x != 0))
        return 0;
    if (!denormals && got == 0 && exact != 0 && fabsl(exact) <= p->least_normal)
        return 0;
    if (isnan(exact) || isnan(got))
        return isnan(exact) && isnan(got) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(exact))
        return INFINITY;
    if (exact == 0 || fabsl(exact) > p->greatest)
        return fabs(got) == (exact == 0 ? 0 : INFINITY) ? 0 : INFINITY;
    int exponent = ilogbl(fmaxl(fabsl(exact), p->least_normal));
    return (double)ldexpl(fabsl(got - exact), p->digits - 1 - exponent);
}

static void write_probe(source *s, const void *variant)
{
    source_start(s, PROBE_WIDTH, 32);
    source_include(s, "math/real/probe.cl", *(const clarion_dtype *)variant);
}

/* The kernel in which `functions`, a bit mask, are the built-ins, and the others Newton's. */
static clarion_status find_probe(clarion_queue *queue, const precision *p, unsigned functions,
                                 kernel **k, clarion_message *error)
{
    static const kernel_recipe recipe = {"probe_roots", write_probe};
    queue->jit->math = (ALL_FUNCTIONS & ~functions) << p->first_root;
    return kernel_find(queue, &recipe, &p->dtype, sizeof p->dtype, k, error);
}

/* `rows` has the inputs, and gets the results after them. */
static clarion_status run_probe(clarion_queue *queue, kernel *k, void *rows, size_t bytes,
                                clarion_message *error)
{
    /* With a cost of 0 the launch is never split, so the kernel may use get_global_size(). */
    launch_grid grid = {INPUT_COUNT / PROBE_WIDTH, 1, 0};
    clarion_buffer *buffer;
    TRY(buffer_create(queue, bytes, &buffer, error));
    clarion_status status = buffer_write(queue, buffer, 0, rows, bytes, true, error);
    if (status == CLARION_OK)
        status = kernel_launch(queue, k, &ARG_BUFFER(buffer), 1, grid, error);
    if (status == CLARION_OK)
        status = transfer_read(queue, &(transfer){buffer->memory, 0, bytes, rows, true}, error);
    /* The result outlives the process, so it must not rest on a launch that failed. */
    queue_drain(queue);
    clarion_status ended = pending_report(&queue->runtime->pending, error);
    if (ended != CLARION_OK)
        status = ended;
    buffer_destroy(queue, buffer);
    memory_trim(queue->context); /* Opening a device leaves nothing in its pool. */
    return status;
}

/*
 * A driver may report success and compute nothing, as one without its hardware does. That says
 * nothing about its built-ins, so it must not become a verdict.
 */
static clarion_status check_it_ran(const char *inputs, const char *rows, size_t row,
                                   clarion_message *error)
{
    if (memcmp(rows, inputs, row) != 0)
        return FAIL(error, CLARION_ERR_DEVICE, "the device did not give back what it was sent");
    for (size_t i = row; i < (1 + ROOT_FUNCTIONS) * row; i++)
        if (rows[i] != 0)
            return CLARION_OK;
    return FAIL(error, CLARION_ERR_DEVICE, "the kernel wrote no result");
}

static clarion_status measure(clarion_queue *queue, const precision *p, kernel *k,
                              unsigned functions, probe_result *result, clarion_message *error)
{
    const size_t size = (size_t)dtype_size(p->dtype), row = INPUT_COUNT * size;
    /* The host's own row of inputs, and then the rows that go to the device and back. */
    char *inputs = calloc(2 + ROOT_FUNCTIONS, row);
    if (!inputs)
        return FAIL_MEMORY(error);
    for (int i = 0; i < INPUT_COUNT; i++)
        scalar_store(clarion_scalar_float(hard_input(p, i)), p->dtype, inputs + i * size);
    char *rows = memcpy(inputs + row, inputs, row);
    clarion_status status = run_probe(queue, k, rows, (1 + ROOT_FUNCTIONS) * row, error);
    if (status == CLARION_OK)
        status = check_it_ran(inputs, rows, row, error);

    bool denormals =
        p->dtype == CLARION_F64 || queue->device->info.features & CLARION_FEATURE_DENORMALS;
    for (int f = 0; f < ROOT_FUNCTIONS && status == CLARION_OK; f++) {
        if (!(functions >> f & 1))
            continue;
        double worst = 0;
        for (size_t at = 0; at < row; at += size) {
            double x = scalar_load(p->dtype, inputs + at).real;
            double got = scalar_load(p->dtype, rows + (1 + f) * row + at).real;
            worst = fmax(worst, error_in_ulps(p, denormals, f, x, got));
        }
        result->ulps[p->first_root + f] = worst;
    }
    free(inputs);
    return status;
}

static clarion_status probe_precision(clarion_queue *queue, const precision *p,
                                      probe_result *result, clarion_message *error)
{
    kernel *k;
    clarion_status status = find_probe(queue, p, ALL_FUNCTIONS, &k, error);
    if (status != CLARION_ERR_DEVICE)
        return status == CLARION_OK ? measure(queue, p, k, ALL_FUNCTIONS, result, error) : status;

    /* A built-in is to blame only if the program compiles without them. Then try each alone. */
    TRY(find_probe(queue, p, 0, &k, error));
    for (int f = 0; f < ROOT_FUNCTIONS; f++) {
        result->ulps[p->first_root + f] = ROOT_DOES_NOT_COMPILE;
        status = find_probe(queue, p, 1U << f, &k, error);
        if (status != CLARION_ERR_DEVICE)
            TRY(status == CLARION_OK ? measure(queue, p, k, 1U << f, result, error) : status);
    }
    return CLARION_OK;
}

static clarion_status probe_device(clarion_queue *queue, probe_result *result,
                                   clarion_message *error)
{
    *result = (probe_result){0};
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        if (dtype_in(precisions[i].dtype, queue->device->info.dtypes))
            TRY(probe_precision(queue, &precisions[i], result, error));
    return CLARION_OK;
}

static clarion_status load_or_probe(clarion_queue *queue, probe_result *result,
                                    clarion_message *error)
{
    char *text = program_cache_key(queue->device, CACHE_SUBJECT);
    if (!text)
        return FAIL_MEMORY(error);
    bytes_view key = {text, strlen(text)}, value;
    void *entry = disk_cache_get(&queue->jit->cache, key, &value);
    clarion_status status = CLARION_OK;
    if (entry && value.size == sizeof *result) {
        memcpy(result, value.data, sizeof *result);
    } else {
        status = probe_device(queue, result, error);
        if (status == CLARION_OK)
            disk_cache_put(&queue->jit->cache, key, (bytes_view){result, sizeof *result});
    }
    free(entry);
    free(text);
    return status;
}

clarion_status math_probe(clarion_queue *queue, probe_result *result, clarion_message *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    context_jit *shared = queue->jit->shared;
    pthread_mutex_lock(&lock);
    clarion_status status =
        shared->is_probed ? CLARION_OK : load_or_probe(queue, &shared->result, error);
    shared->is_probed = status == CLARION_OK;
    *result = shared->result;
    pthread_mutex_unlock(&lock);
    return status;
}
