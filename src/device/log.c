#include "device/log.h"

#include "core/options.h"
#include "device/lock.h"

/* The lock is held during a callback, which keeps lines whole and lets a host retire one safely. */
static struct {
    lock lock;
    clarion_log_fn callback;
    void *user;
    clarion_log_level level;
} sink = {.lock = LOCK_INITIALIZER};

static void pass_on(void *unused, clarion_log_level level, const char *text)
{
    (void)unused;
    lock_acquire(&sink.lock);
    if (sink.callback && level <= sink.level)
        sink.callback(sink.user, level, text);
    lock_release(&sink.lock);
}

const clarion_host library_host = {.size = sizeof library_host, .log = pass_on};

void clarion_log_set(clarion_log_fn callback, void *user, clarion_log_level level)
{
    static const char *const names[] = {"off", "error", "warning", "info", "debug", NULL};
    const char *wanted = environment_get("CLARION_LOG");
    size_t chosen = level;
    bool is_understood = !wanted || choice_find(names, wanted, &chosen);

    lock_acquire(&sink.lock);
    sink.callback = callback;
    sink.user = user;
    sink.level = (clarion_log_level)chosen;
    lock_release(&sink.lock);

    if (!is_understood)
        LOG(CLARION_LOG_WARNING, "CLARION_LOG is '%s'; use %s", wanted, format_choices(names).text);
}
