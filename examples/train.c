/*
 * Training on the device: a network with batch norm and dropout learns on which of two interleaved
 * spirals a point lies. The points are drawn on the device too, and only the figures that are
 * printed ever leave it.
 *
 *   points -> linear -> batch norm -> relu -> dropout -> linear -> logit
 *
 *   cc train.c $(pkg-config --cflags --libs clarion) -o train && ./train
 */
#include <stdio.h>
#include <stdlib.h>

#include <clarion/clarion.h>

enum { BATCH = 512, HIDDEN = 128, STEPS = 1000, TEST_POINTS = 4096, MOST_TEMPORARIES = 32 };

#define LEARNING_RATE 0.2
#define DROP 0.1

static clarion_device *device;

static void check(clarion_status status)
{
    if (status != CLARION_OK) {
        fprintf(stderr, "%s: %s\n", clarion_status_name(status), clarion_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The tensors of one step. Releasing them is safe while their work is still queued. */
static clarion_tensor *temporaries[MOST_TEMPORARIES];
static size_t temporary_count;

/* An output for an op to allocate. */
static clarion_tensor **temporary(void)
{
    if (temporary_count == MOST_TEMPORARIES)
        abort();
    temporaries[temporary_count] = NULL;
    return &temporaries[temporary_count++];
}

static void release_temporaries(void)
{
    while (temporary_count > 0)
        clarion_tensor_release(temporaries[--temporary_count]);
}

static clarion_tensor *filled(int64_t count, double value, clarion_dtype dtype)
{
    clarion_tensor *t = NULL;
    check(clarion_full(device, &count, 1, clarion_scalar_float(value), dtype, &t));
    return t;
}

static clarion_tensor *transposed(clarion_tensor *matrix)
{
    clarion_tensor **view = temporary();
    check(clarion_matrix_transpose(device, matrix, view));
    return *view;
}

/* The inputs are in the order in which the text first names them. */
static void evaluate(const char *text, clarion_tensor *const *inputs, size_t count,
                     clarion_tensor **out)
{
    clarion_expression *expression;
    check(clarion_expression_parse(text, &expression));
    check(clarion_expression_run(device, expression, inputs, count, out, 1));
    clarion_expression_release(expression);
}

/*
 * Dual averaging makes a value from the sums of its gradients alone, and would forget a random
 * start. So it learns a `change`, and the value is the start plus that.
 */
typedef struct parameter {
    clarion_tensor *start, *change, *value, *grad, *grad_sum, *grad_sq_sum;
} parameter;

static parameter parameter_create(const int64_t *shape, size_t rank, double mean, double std,
                                  uint64_t seed)
{
    parameter p = {0};
    check(clarion_normal(device, shape, rank, CLARION_F32, mean, std, seed, 0, &p.start));
    check(clarion_clone(device, p.start, &p.value));
    check(clarion_full(device, shape, rank, clarion_scalar_float(0), CLARION_F32, &p.change));
    check(clarion_clone(device, p.change, &p.grad_sum));
    check(
        clarion_full(device, shape, rank, clarion_scalar_float(0.01), CLARION_F32, &p.grad_sq_sum));
    return p;
}

static void parameter_release(parameter *p)
{
    clarion_tensor *all[] = {p->start, p->change, p->value, p->grad, p->grad_sum, p->grad_sq_sum};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        clarion_tensor_release(all[i]);
}

enum { FIRST_WEIGHT, SCALE, SHIFT, LAST_WEIGHT, LAST_BIAS, PARAMETER_COUNT };

typedef struct network {
    parameter parameters[PARAMETER_COUNT];
    clarion_tensor *running_mean, *running_var;
    clarion_tensor *rate, *no_penalty, *step; /* The optimizer's. */
} network;

static network network_create(void)
{
    return (network){
        .parameters =
            {
                [FIRST_WEIGHT] = parameter_create((int64_t[]){HIDDEN, 2}, 2, 0, 1, 1),
                [SCALE] = parameter_create((int64_t[]){HIDDEN}, 1, 1, 0, 2),
                [SHIFT] = parameter_create((int64_t[]){HIDDEN}, 1, 0, 1, 3),
                [LAST_WEIGHT] = parameter_create((int64_t[]){1, HIDDEN}, 2, 0, 0.1, 4),
                [LAST_BIAS] = parameter_create((int64_t[]){1}, 1, 0, 0, 5),
            },
        .running_mean = filled(HIDDEN, 0, CLARION_F32),
        .running_var = filled(HIDDEN, 1, CLARION_F32),
        .rate = filled(1, LEARNING_RATE, CLARION_F32),
        .no_penalty = filled(1, 0, CLARION_F32),
        .step = filled(1, 0, CLARION_I32),
    };
}

static void network_release(network *net)
{
    for (int i = 0; i < PARAMETER_COUNT; i++)
        parameter_release(&net->parameters[i]);
    clarion_tensor *rest[] = {net->running_mean, net->running_var, net->rate, net->no_penalty,
                              net->step};
    for (size_t i = 0; i < sizeof rest / sizeof rest[0]; i++)
        clarion_tensor_release(rest[i]);
}

/* A batch, and what the backward pass needs of the forward one. All are temporaries. */
typedef struct pass {
    clarion_tensor **points, **labels;
    clarion_tensor **sums, **mean, **inv_std, **active, **kept, **mask, **logits;
} pass;

/* Points in a square, and 1 or 0 for the arm of the spiral that each is in. */
static void draw_batch(pass *p, int64_t count, uint64_t seed)
{
    check(
        clarion_uniform(device, (int64_t[]){count, 2}, 2, CLARION_F32, -1, 1, seed, 0, p->points));
    clarion_tensor **x = temporary();
    clarion_tensor **y = temporary();
    check(clarion_tensor_view(*p->points, (int64_t[]){count, 1}, (int64_t[]){2, 1}, 2, 0, x));
    check(clarion_tensor_view(*p->points, (int64_t[]){count, 1}, (int64_t[]){2, 1}, 2, 1, y));
    evaluate("turn = 4 * sqrt(x * x + y * y); where(x * sin(turn) > y * cos(turn), 1.0, 0.0)",
             (clarion_tensor *[]){*x, *y}, 2, p->labels);
}

static pass forward(network *net, int64_t count, uint64_t seed, bool is_test)
{
    pass p = {temporary(), temporary(), temporary(), temporary(), temporary(),
              temporary(), temporary(), temporary(), temporary()};
    draw_batch(&p, count, seed);

    clarion_batch_norm_params norm;
    clarion_batch_norm_params_init(&norm, sizeof norm);
    norm.is_test = is_test;
    clarion_dropout_params dropout;
    clarion_dropout_params_init(&dropout, sizeof dropout);
    dropout.p = DROP;
    dropout.is_test = is_test;
    dropout.seed = ~seed;

    const parameter *w = net->parameters;
    check(clarion_linear(device, *p.points, w[FIRST_WEIGHT].value, NULL, NULL, p.sums));
    check(clarion_batch_norm(device, *p.sums, net->running_mean, net->running_var, w[SCALE].value,
                             w[SHIFT].value, &norm, p.active, &net->running_mean, &net->running_var,
                             p.mean, p.inv_std));
    check(clarion_relu(device, *p.active, p.active));
    check(clarion_dropout(device, *p.active, &dropout, p.kept, p.mask));
    check(
        clarion_linear(device, *p.kept, w[LAST_WEIGHT].value, w[LAST_BIAS].value, NULL, p.logits));
    return p;
}

/* The gradients of the mean cross entropy. */
static void backward(network *net, const pass *p)
{
    parameter *w = net->parameters;
    clarion_tensor **share = temporary();
    clarion_tensor **dlogits = temporary();
    clarion_tensor **d = temporary();
    check(clarion_tensor_from_scalar(clarion_scalar_float(1.0 / BATCH), share));
    check(clarion_sigmoid_cross_entropy_backward(device, *p->logits, *p->labels, *share, dlogits));

    check(clarion_reduce_sum(device, *dlogits, (int64_t[]){0}, 1, false, &w[LAST_BIAS].grad));
    check(clarion_matmul(device, transposed(*dlogits), *p->kept, CLARION_DTYPE_NONE,
                         &w[LAST_WEIGHT].grad));
    check(clarion_matmul(device, *dlogits, w[LAST_WEIGHT].value, CLARION_DTYPE_NONE, d));
    check(clarion_dropout_backward(device, *p->mask, *d, DROP, CLARION_UPSCALE_IN_TRAIN, d));
    check(clarion_relu_backward(device, *p->active, *d, d));
    check(clarion_batch_norm_backward(device, *p->sums, *d, w[SCALE].value, *p->mean, *p->inv_std,
                                      NULL, d, &w[SCALE].grad, &w[SHIFT].grad));
    check(clarion_matmul(device, transposed(*d), *p->points, CLARION_DTYPE_NONE,
                         &w[FIRST_WEIGHT].grad));
}

static void update(network *net)
{
    check(
        clarion_apply_scalar(device, CLARION_OP_ADD, net->step, clarion_scalar_int(1), &net->step));
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        parameter *p = &net->parameters[i];
        check(clarion_adagrad_da(device, p->change, p->grad_sum, p->grad_sq_sum, p->grad, net->rate,
                                 net->no_penalty, net->no_penalty, net->step));
        check(clarion_add(device, p->start, p->change, &p->value));
    }
}

/* On points that training never sees. */
static float accuracy(network *net)
{
    pass p = forward(net, TEST_POINTS, UINT32_MAX, true);
    clarion_tensor **right = temporary();
    clarion_tensor **mean = temporary();
    evaluate("where(logits > 0, labels, 1 - labels)", (clarion_tensor *[]){*p.logits, *p.labels}, 2,
             right);
    check(clarion_reduce_mean(device, *right, NULL, 0, false, mean));
    float share;
    check(clarion_tensor_read(device, *mean, &share, sizeof share));
    release_temporaries();
    return share;
}

int main(void)
{
    check(clarion_device_open(NULL, NULL, &device));
    printf("on %s\n", clarion_device_get_info(device)->name);

    network net = network_create();
    for (int step = 0; step <= STEPS; step++) {
        if (step > 0) {
            pass p = forward(&net, BATCH, PARAMETER_COUNT + (uint64_t)step, false);
            backward(&net, &p);
            update(&net);
            release_temporaries();
        }
        if (step % 200 == 0)
            printf("step %3d: accuracy %.3f\n", step, accuracy(&net));
    }
    network_release(&net);
    clarion_device_release(device);
    return EXIT_SUCCESS;
}
