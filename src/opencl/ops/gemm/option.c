#include "opencl/ops/gemm/option.h"

#include "core/options.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/settings.h"

#ifdef HAVE_CLBLAST
static const bool has_clblast = true;
#else
static const bool has_clblast = false;
#endif

clarion_status gemm_choose(clarion_queue *queue, const char *const *options, clarion_message *error)
{
    enum { AUTO, CLBLAST, OWN };
    static const char *const choices[] = {"auto", "clblast", "own", NULL};
    size_t choice;
    TRY(option_get_choice(options, "gemm", choices, &choice, error));
    if (choice == CLBLAST && !has_clblast)
        return FAIL(error, CLARION_ERR_UNSUPPORTED,
                    "gemm is clblast, but this plugin was built --without-clblast");
    if (choice == CLBLAST && queue->device->needs[WORKAROUND_SHORT_LOOPS])
        return FAIL(error, CLARION_ERR_UNSUPPORTED,
                    "gemm is clblast, whose long loops this driver would silently cut short");

    const char *reason = "it was asked for";
    queue->gemm->choice = choice == CLBLAST ? GEMM_CLBLAST : GEMM_OWN;
    if (choice == AUTO && (queue->device->info.kind == CLARION_DEVICE_CPU ||
                           queue->device->needs[WORKAROUND_SHORT_LOOPS])) {
        reason = "CLBlast is slow on a CPU";
    } else if (choice == AUTO && !has_clblast) {
        reason = "this plugin was built without CLBlast";
    } else if (choice == AUTO) {
        queue->gemm->choice = GEMM_CLBLAST_IF_LARGE;
        reason = "for large products, since the device is no CPU";
    }
    return queue_add_setting(
        queue, "gemm", choices[queue->gemm->choice == GEMM_OWN ? OWN : CLBLAST], reason, error);
}
