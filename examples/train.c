/*
 * Training on the device: a convolutional network learns which way the stripes in a noisy image
 * run.
 *
 *   image -> conv, relu -> max pool -> conv, relu -> average pool -> conv of 1 by 1 -> logits
 *
 *   cc train.c $(pkg-config --cflags --libs clarion) -o train && ./train
 */
#include <stdio.h>
#include <stdlib.h>

#include <clarion/clarion.h>

enum { SIDE = 16, CHANNELS = 16, CLASSES = 4, BATCH = 32, STEPS = 150, TEST_BATCHES = 16 };

static clarion_device *device;

static void check(clarion_status status)
{
    if (status != CLARION_OK) {
        fprintf(stderr, "%s: %s\n", clarion_status_name(status), clarion_last_error());
        exit(EXIT_FAILURE);
    }
}

static int random_below(int limit)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)(state >> 33) % limit;
}

typedef struct parameter {
    clarion_tensor *value, *grad, *exp_avg, *exp_avg_sq;
} parameter;

static parameter parameter_create(const int64_t *shape, size_t rank, double std)
{
    static uint64_t seed;
    parameter p = {0};
    check(clarion_normal(device, shape, rank, CLARION_F32, 0, std, seed++, 0, &p.value));
    check(clarion_full_like(device, p.value, clarion_scalar_float(0), CLARION_F32, &p.exp_avg));
    check(clarion_full_like(device, p.value, clarion_scalar_float(0), CLARION_F32, &p.exp_avg_sq));
    return p;
}

/* A convolution from x to y. The first step allocates its tensors, and later ones reuse them. */
typedef struct layer {
    clarion_conv2d_params params;
    parameter weight, bias;
    clarion_tensor *x, *y, *dx, *dy;
} layer;

static layer layer_create(int64_t inputs, int64_t outputs, int64_t kernel)
{
    layer l = {.weight = parameter_create((int64_t[]){outputs, inputs, kernel, kernel}, 4, 0.1),
               .bias = parameter_create(&outputs, 1, 0)};
    clarion_conv2d_params_init(&l.params, sizeof l.params);
    l.params.layout = CLARION_NHWC;
    for (int i = 0; i < 4; i++)
        l.params.padding[i] = kernel / 2;
    return l;
}

static void layer_forward(layer *l, const clarion_activation *activation)
{
    check(clarion_conv2d(device, l->x, l->weight.value, l->bias.value, &l->params, activation,
                         &l->y));
}

/* Turn dy into the gradients, and take a step down them. */
static void layer_backward(layer *l, bool needs_dx, const clarion_adamw_params *adamw)
{
    parameter *w = &l->weight, *b = &l->bias;
    check(clarion_conv2d_backward(device, l->x, w->value, l->dy, &l->params,
                                  needs_dx ? &l->dx : NULL, &w->grad, &b->grad));
    check(clarion_adamw(device, w->value, w->exp_avg, w->exp_avg_sq, w->grad, adamw));
    check(clarion_adamw(device, b->value, b->exp_avg, b->exp_avg_sq, b->grad, adamw));
}

static void layer_release(const layer *l)
{
    const parameter *w = &l->weight, *b = &l->bias;
    clarion_tensor *all[] = {w->value, w->grad, w->exp_avg, w->exp_avg_sq,
                             b->value, b->grad, b->exp_avg, b->exp_avg_sq,
                             l->x,     l->y,    l->dx,      l->dy};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        clarion_tensor_release(all[i]);
}

typedef struct network {
    layer first, second, last;
    clarion_activation relu;
    clarion_pool2d_params max_pool, avg_pool;
    clarion_tensor *targets;
    int64_t labels[BATCH]; /* The targets, on the host. */
} network;

static clarion_pool2d_params square_pool(int64_t side)
{
    clarion_pool2d_params params;
    clarion_pool2d_params_init(&params, sizeof params);
    params.kernel[0] = params.kernel[1] = side;
    params.layout = CLARION_NHWC;
    return params;
}

static network network_create(void)
{
    network net = {.max_pool = square_pool(2), .avg_pool = square_pool(SIDE / 2)};
    net.first = layer_create(1, CHANNELS, 3);
    net.second = layer_create(CHANNELS, CHANNELS, 3);
    net.last = layer_create(CHANNELS, CLASSES, 1);
    check(clarion_activation_init(&net.relu, sizeof net.relu, "relu"));
    check(clarion_tensor_create(device, CLARION_F32, (int64_t[]){BATCH, SIDE, SIDE, 1}, 4,
                                &net.first.x));
    check(clarion_tensor_create(device, CLARION_I64, (int64_t[]){BATCH, 1, 1}, 3, &net.targets));
    return net;
}

/* Stripes that run across, down or along a diagonal, under noise that is stronger than they are. */
static void draw_batch(network *net)
{
    static const int slopes[CLASSES][2] = {{1, 0}, {0, 1}, {1, 1}, {1, 3}};
    static float images[BATCH][SIDE][SIDE];
    for (int n = 0; n < BATCH; n++) {
        net->labels[n] = random_below(CLASSES);
        const int *slope = slopes[net->labels[n]];
        int phase = random_below(4);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                images[n][y][x] = (float)((slope[0] * y + slope[1] * x + phase) % 4 < 2) +
                                  (float)random_below(256) / 64 - 2.5F;
    }
    check(clarion_tensor_write(device, net->first.x, images, sizeof images));
    check(clarion_tensor_write(device, net->targets, net->labels, sizeof net->labels));
}

static void forward(network *net)
{
    layer_forward(&net->first, &net->relu);
    check(clarion_max_pool2d(device, net->first.y, &net->max_pool, &net->second.x));
    layer_forward(&net->second, &net->relu);
    check(clarion_avg_pool2d(device, net->second.y, &net->avg_pool, &net->last.x));
    layer_forward(&net->last, NULL);
}

static void backward(network *net, const clarion_adamw_params *adamw)
{
    layer *first = &net->first, *second = &net->second, *last = &net->last;
    check(clarion_cross_entropy_backward(device, last->y, net->targets, NULL, NULL, &last->dy));
    layer_backward(last, true, adamw);

    check(clarion_avg_pool2d_backward(device, second->y, last->dx, &net->avg_pool, &second->dy));
    check(clarion_relu_backward(device, second->y, second->dy, &second->dy));
    layer_backward(second, true, adamw);

    check(clarion_max_pool2d_backward(device, first->y, second->dx, &net->max_pool, &first->dy));
    check(clarion_relu_backward(device, first->y, first->dy, &first->dy));
    layer_backward(first, false, adamw);
}

/* On images that training never sees. */
static double accuracy(network *net)
{
    int right = 0;
    for (int batch = 0; batch < TEST_BATCHES; batch++) {
        draw_batch(net);
        forward(net);
        float logits[BATCH][CLASSES];
        check(clarion_tensor_read(device, net->last.y, logits, sizeof logits));
        for (int n = 0; n < BATCH; n++) {
            int best = 0;
            for (int k = 1; k < CLASSES; k++)
                best = logits[n][k] > logits[n][best] ? k : best;
            right += best == net->labels[n];
        }
    }
    return (double)right / (TEST_BATCHES * BATCH);
}

int main(void)
{
    check(clarion_device_open(NULL, NULL, &device));
    printf("on %s\n", clarion_device_get_info(device)->name);
    network net = network_create();
    clarion_adamw_params adamw;
    clarion_adamw_params_init(&adamw, sizeof adamw);
    adamw.lr = 0.01;

    printf("step   0: accuracy %.3f\n", accuracy(&net));
    for (adamw.step = 1; adamw.step <= STEPS; adamw.step++) {
        draw_batch(&net);
        forward(&net);
        backward(&net, &adamw);
        if (adamw.step % 25 == 0)
            printf("step %3d: accuracy %.3f\n", (int)adamw.step, accuracy(&net));
    }

    layer_release(&net.first);
    layer_release(&net.second);
    layer_release(&net.last);
    clarion_tensor_release(net.targets);
    clarion_device_release(device);
    return EXIT_SUCCESS;
}
