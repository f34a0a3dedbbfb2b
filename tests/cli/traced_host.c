/* Usage: traced_host CASE [ARGUMENT]. Uses the host API in ways that the clarion program does not.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <clarion/clarion.h>

enum { ELEMENTS = 1000, THREADS = 4, THREAD_OPS = 700 };

static void must(clarion_status status)
{
    if (status != CLARION_OK) {
        fprintf(stderr, "%s\n", clarion_last_error());
        _exit(1);
    }
}

static clarion_device *open_with(const char *option)
{
    clarion_device *device;
    must(clarion_device_open("opencl", (const char *const[]){"math=builtin", option, NULL},
                             &device));
    return device;
}

/* Within a region: a write, `count` ops, and a read. */
static void work(clarion_device *device, const char *region, int count)
{
    float values[ELEMENTS] = {1};
    clarion_tensor *x;
    clarion_device_trace_begin(device, region);
    must(clarion_tensor_from_host(device, CLARION_F32, &(int64_t){ELEMENTS}, 1, values,
                                  sizeof values, &x));
    for (int i = 0; i < count; i++)
        must(clarion_neg(device, x, &x));
    must(clarion_tensor_read(device, x, values, sizeof values));
    clarion_device_trace_end(device);
    clarion_tensor_release(x);
    if (values[0] != (count % 2 ? -1.0F : 1.0F))
        _exit(2);
}

static void *work_in_thread(void *shared)
{
    clarion_device *own = open_with(NULL);
    work(own, "own", THREAD_OPS);
    work(shared, "shared", THREAD_OPS);
    clarion_device_release(own);
    return NULL;
}

static void threads(clarion_device *device, const char *unused)
{
    (void)unused;
    pthread_t started[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&started[i], NULL, work_in_thread, device) != 0)
            _exit(1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

static void regions(clarion_device *device, const char *name)
{
    clarion_device_trace_end(device);
    clarion_device_trace_begin(device, "never ended");
    clarion_device_trace_begin(device, "empty");
    clarion_device_trace_end(device);
    work(device, name, 1);
    work(device, NULL, 1);
}

static void die(clarion_device *device, const char *unused)
{
    (void)unused;
    work(device, "before", 3);
    raise(SIGKILL);
}

/* A handle with `option` is open beside the first. */
static void beside(clarion_device *device, const char *option)
{
    clarion_device *other = open_with(option);
    work(device, "first", 1);
    work(other, "second", 1);
    clarion_device_release(other);
}

static void log_line(void *user, clarion_log_level level, const char *text)
{
    (void)user;
    (void)level;
    puts(text);
}

static void fill_the_disk(clarion_device *device, const char *unused)
{
    (void)unused;
    enum { ROOM = 20000 };
    work(device, "fits", 1);
    clarion_log_set(log_line, NULL, CLARION_LOG_WARNING);
    if (setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, ROOM}) != 0)
        _exit(1);
    work(device, "does not fit", 500);
    work(device, "comes too late", 1);
}

/* Until standard input ends. */
static void hold(clarion_device *device, const char *unused)
{
    (void)unused;
    work(device, "held", 1);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        ;
}

static const struct {
    const char *name;
    void (*run)(clarion_device *device, const char *argument);
} cases[] = {{"threads", threads},
             {"regions", regions},
             {"die", die},
             {"beside", beside},
             {"fill-the-disk", fill_the_disk},
             {"hold", hold}};

/* No handle is open between the two. */
static void again(void)
{
    for (int i = 0; i < 2; i++) {
        clarion_device *device = open_with(NULL);
        work(device, i == 0 ? "first" : "second", 1);
        clarion_device_release(device);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "again") == 0) {
        again();
        return 0;
    }
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            clarion_device *device = open_with(NULL);
            cases[i].run(device, argv[2]);
            clarion_device_release(device);
            return 0;
        }
    }
    return 1;
}
