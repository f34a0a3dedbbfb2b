/*
 * A small host on libclarion: typed calls, an op by name, and a fused expression.
 *
 *   cc host.c $(pkg-config --cflags --libs clarion) -o host && ./host
 */
#include <stdio.h>
#include <stdlib.h>

#include <clarion/clarion.h>

enum { ROWS = 2, COLUMNS = 3 };

static void check(clarion_status status)
{
    if (status != CLARION_OK) {
        fprintf(stderr, "%s: %s\n", clarion_status_name(status), clarion_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Reading waits for the queued work, and reports any error that it met. */
static void print(clarion_device *device, const char *label, clarion_tensor *tensor)
{
    float values[ROWS * COLUMNS];
    check(clarion_tensor_read(device, tensor, values, sizeof values));
    printf("%-10s", label);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        printf(" %9.6f", values[i]);
    putchar('\n');
}

int main(void)
{
    static const int64_t shape[] = {ROWS, COLUMNS};
    static const float values[] = {-2, -1, 0, 1, 2, 3};

    /* NULL takes the device that CLARION_DEVICE names, or else the best one. */
    clarion_device *device;
    check(clarion_device_open(NULL, NULL, &device));
    printf("on %s\n", clarion_device_get_info(device)->name);

    clarion_tensor *x;
    check(clarion_tensor_from_host(device, CLARION_F32, shape, 2, values, sizeof values, &x));

    /* An output that is NULL is allocated. */
    clarion_tensor *y = NULL;
    check(clarion_gelu(device, x, false, &y));
    print(device, "gelu", y);

    /* One that exists is written into, even if it is also an input. */
    check(clarion_softmax(device, y, -1, &y));
    print(device, "softmax", y);

    clarion_call *call;
    check(clarion_call_create("leaky_relu", &call));
    check(clarion_call_set_scalar(call, "slope", clarion_scalar_float(0.25)));
    check(clarion_call_run(device, call, &x, 1, &y, 1));
    print(device, "by name", y);

    /* Three ops, and one pass over memory. */
    clarion_expression *gate;
    clarion_tensor *inputs[] = {x, y};
    check(clarion_expression_parse("silu(a) * b + 0.5", &gate));
    check(clarion_expression_run(device, gate, inputs, 2, &y, 1));
    print(device, "fused", y);

    clarion_expression_release(gate);
    clarion_call_release(call);
    clarion_tensor_release(y);
    clarion_tensor_release(x);
    clarion_device_release(device);
    return EXIT_SUCCESS;
}
