/* The host's signal handlers outlast the driver's start and its compiler. */
#include <signal.h>
#include <string.h>

#include "faults/imitate.h"
#include "harness/support.h"

static volatile sig_atomic_t deliveries;
static struct sigaction before[NSIG];

static void count_delivery(int number)
{
    (void)number;
    deliveries++;
}

static void count_with_details(int number, siginfo_t *details, void *context)
{
    (void)details, (void)context;
    count_delivery(number);
}

static void assert_handlers_are_kept(const char *when)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            (now.sa_handler != before[number].sa_handler ||
             (now.sa_flags ^ before[number].sa_flags) & (SA_SIGINFO | SA_RESTART | SA_RESETHAND)))
            ck_abort_msg("%s replaced the handler of '%s'", when, strsignal(number));
    }
    deliveries = 0;
    ck_assert(raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0 && deliveries == 2);
}

/* One test, since the driver starts only once. */
START_TEST(the_handlers_stay_the_hosts)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_delivery}, NULL);
    sigaction(SIGUSR2,
              &(struct sigaction){.sa_sigaction = count_with_details, .sa_flags = SA_SIGINFO},
              NULL);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);

    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    assert_handlers_are_kept("opening the device");

    /* These trap on x86 unless the kernels guard them. */
    static const char *const divisions[] = {"floor_divide", "truncate_div", "remainder"};
    for (size_t i = 0; i < COUNT_OF(divisions); i++) {
        clarion_tensor *inputs[] = {tensor_of(device, "i32 7 -2147483648"),
                                    tensor_of(device, "i32 0 -1")};
        clarion_tensor *y = NULL;
        ASSERT_OK(run_op(device, divisions[i], inputs, 2, &y, 1));
        ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, NULL);
    }
    assert_handlers_are_kept("building a kernel");

    /* A build without CLBlast refuses the option. */
    clarion_device *blas = NULL;
    if (clarion_device_open(NULL, OPTIONS("gemm=clblast"), &blas) != CLARION_OK)
        return;
    clarion_tensor *x = tensor_of(blas, "f32[64,64] 1"), *y = NULL;
    ASSERT_OK(clarion_matmul(blas, x, x, CLARION_DTYPE_NONE, &y));
    ASSERT_TENSOR(blas, keep(y), "f32[64,64] 64", 0);
    clarion_device_release(blas);
    assert_handlers_are_kept("CLBlast");
}
END_TEST

Suite *test_suite(void)
{
    imitate("takes-signals");
    Suite *suite = suite_create("signals");
    tcase_add_test(test_case_add(suite, "signals"), the_handlers_stay_the_hosts);
    return suite;
}
