/* Print each function's worst error as a row of a table. docs/accuracy.md describes the method. */
#include "math/sweep.h"

#include <stdio.h>
#include <string.h>

#include "core/options.h"
#include "core/util.h"

static const char usage[] = "usage: sweep f32|f32-unscreened|f64 [OP]...\n";

static bool is_named(const math_function *f, const char *name)
{
    size_t length = strlen(name);
    return strncmp(f->expression, name, length) == 0 && f->expression[length] == '(';
}

static bool is_selected(const math_function *f, char **names)
{
    for (char **name = names; *name; name++)
        if (is_named(f, *name))
            return true;
    return !*names;
}

static bool is_swept(const char *name)
{
    for (size_t i = 0; i < math_function_count; i++)
        if (is_named(&math_functions[i], name))
            return true;
    return false;
}

static clarion_status report(clarion_device *device, const char *mode, char **names, bool *passed)
{
    printf("| %s on %s | Share of bound | ULP | At |\n|---|---|---|---|\n", mode,
           clarion_device_get_info(device)->name);
    for (size_t i = 0; i < math_function_count; i++) {
        if (!is_selected(&math_functions[i], names))
            continue;
        finding worst;
        TRY(strcmp(mode, "f64") == 0 ? sample_f64(device, i, &worst)
                                     : sweep_f32(device, i, strcmp(mode, "f32") == 0, &worst));
        printf("| `%s` | %.3f%s | %.2f | `%a` |\n", math_functions[i].expression, worst.share,
               worst.share <= 1 ? "" : " FAILED", worst.ulps, worst.x);
        fflush(stdout);
        *passed &= worst.share <= 1;
    }
    return CLARION_OK;
}

int main(int argc, char **argv)
{
    static const char *const modes[] = {"f32", "f32-unscreened", "f64", NULL};
    size_t mode;
    if (argc < 2 || !choice_find(modes, argv[1], &mode)) {
        fputs(usage, stderr);
        return 2;
    }
    for (char **name = argv + 2; *name; name++)
        if (!is_swept(*name)) {
            fprintf(stderr, "sweep: %s is not in functions.def\n", *name);
            return 2;
        }

    bool passed = true;
    clarion_device *device = NULL;
    clarion_status status = clarion_device_open(NULL, NULL, &device);
    if (status == CLARION_OK)
        status = report(device, modes[mode], argv + 2, &passed);
    if (status != CLARION_OK)
        fprintf(stderr, "sweep: %s\n", clarion_last_error());
    clarion_device_release(device);
    return status != CLARION_OK || !passed;
}
