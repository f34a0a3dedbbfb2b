/* clarion selftest: the chosen device against the reference, and a report to paste. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "cli/command.h"
#include "verify/selftest.h"

typedef struct session {
    const arguments *args;
    clarion_device *device;
    size_t op_count;
    size_t checked_count;
    selftest_summary total;
    FILE *failures; /* Their lines, kept for the report. */
} session;

static bool is_selected(const session *s, const clarion_op_info *op)
{
    return s->args->words.count == 0 || op_matches_any(op, s->args->words.items);
}

static void finish_line(void *user, const selftest_result *result)
{
    const session *s = user;
    if (result->failure) {
        fprintf(stderr, "WRONG\n");
        fprintf(s->failures, "WRONG %s\n", result->failure);
    } else if (result->cases == 0) {
        fprintf(stderr, "skipped: the device has none of its dtypes\n");
    } else {
        fprintf(stderr, "ok, %" PRIu64 " cases, worst error %.0f%% of its bound\n", result->cases,
                100 * result->worst);
    }
}

static clarion_status check_op(session *s, const clarion_op_info *op, clarion_message *error)
{
    const selftest_options options = {
        .op_name = op->name,
        .depth = s->args->wide ? VERIFY_WIDE : VERIFY_QUICK,
        .progress = finish_line,
        .user = s,
    };
    /* The name goes out first, so that a driver that crashes or hangs shows where. */
    fprintf(stderr, "[%3zu/%zu] %-32s ", ++s->checked_count, s->op_count, op->name);
    selftest_summary summary;
    if (checked(selftest_run(s->device, &options, &summary), error) != CLARION_OK) {
        fputc('\n', stderr);
        return CLARION_ERR_DEVICE;
    }
    s->total.passed += summary.passed;
    s->total.failed += summary.failed;
    s->total.skipped += summary.skipped;
    s->total.cases += summary.cases;
    s->total.elements += summary.elements;
    return CLARION_OK;
}

static clarion_status check_ops(session *s, clarion_message *error)
{
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++)
        s->op_count += is_selected(s, op);
    for (size_t i = 0; (op = clarion_op_at(i)); i++)
        if (is_selected(s, op))
            TRY(check_op(s, op, error));
    return fflush(s->failures) == 0 ? CLARION_OK : FAIL_MEMORY(error);
}

static void print_report(const session *s, const char *failures)
{
    struct utsname system;
    printf("\nClarion %s self-test", clarion_version());
    if (uname(&system) == 0)
        printf(", on %s %s %s", system.sysname, system.release, system.machine);

    printf("\nclarion selftest%s", s->args->wide ? " --wide" : "");
    for (const char *const *word = s->args->words.items; *word; word++)
        printf(" '%s'", *word);
    for (const char *const *option = s->args->options.items; *option; option++)
        printf(" --option %s", *option);

    const clarion_device_info *info = clarion_device_get_info(s->device);
    printf(" --device %s\n\n%s  %s\n", info->id, info->id, info->name);
    device_print(info, s->device);
    printf("\n%s%s", failures, *failures ? "\n" : "");
    printf("%zu ops passed, %zu failed, %zu skipped (%" PRIu64 " cases, %" PRIu64 " elements)\n",
           s->total.passed, s->total.failed, s->total.skipped, s->total.cases, s->total.elements);
}

static exit_status run(const arguments *args, clarion_message *error)
{
    for (const char *const *word = args->words.items; *word; word++)
        if (op_pattern_check(*word, error) != CLARION_OK)
            return EXIT_USAGE;

    char *failures = NULL;
    size_t size;
    session s = {.args = args, .failures = open_memstream(&failures, &size)};
    if (!s.failures)
        return exit_status_of(FAIL_MEMORY(error));

    clarion_status status = device_open(args, &s.device, error);
    if (status == CLARION_OK)
        status = check_ops(&s, error);
    if (status == CLARION_OK)
        print_report(&s, failures);
    fclose(s.failures);
    free(failures);
    clarion_device_release(s.device);

    if (status == CLARION_OK && s.total.failed)
        return FAIL(error, EXIT_FAILED,
                    "this device gives wrong results; please send the report with your bug report");
    return exit_status_of(status);
}

const command selftest_command = {
    .name = "selftest",
    .synopsis = "[OP]... [FLAG]...",
    .summary = "Check the chosen device against the reference backend",
    .details = "Run this first on a new device or driver. It checks every op, or those given by\n"
               "name, family or pattern. Progress goes to standard error, and a report for a bug\n"
               "report to standard output. It fails if any result is wrong.\n",
    .flags = FLAG_DEVICE | FLAG_OPTION | FLAG_WIDE,
    .max_words = SIZE_MAX,
    .run = run,
};
