#include "dispatch/log.h"

#include <pthread.h>

#include "core/options.h"

/* The lock is held during a callback, which keeps lines whole and lets a host retire one safely. */
static struct {
    pthread_mutex_t lock;
    clarion_log_fn callback;
    void *user;
    clarion_log_level level;
} sink = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void pass_on(void *unused, clarion_log_level level, const char *text)
{
    (void)unused;
    pthread_mutex_lock(&sink.lock);
    if (sink.callback && level <= sink.level)
        sink.callback(sink.user, level, text);
    pthread_mutex_unlock(&sink.lock);
}

const clarion_host library_host = {.size = sizeof library_host, .log = pass_on};

void clarion_log_set(clarion_log_fn callback, void *user, clarion_log_level level)
{
    static const char *const names[] = {"off", "error", "warning", "info", "debug", NULL};
    const char *wanted = environment_get("CLARION_LOG");
    size_t chosen = level;
    bool is_understood = !wanted || choice_find(names, wanted, &chosen);

    pthread_mutex_lock(&sink.lock);
    sink.callback = callback;
    sink.user = user;
    sink.level = (clarion_log_level)chosen;
    pthread_mutex_unlock(&sink.lock);

    if (!is_understood)
        LOG(CLARION_LOG_WARNING, "CLARION_LOG is '%s'; use %s", wanted, format_choices(names).text);
}
