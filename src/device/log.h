/* The host's log callback. */
#ifndef DEVICE_LOG_H
#define DEVICE_LOG_H

#include "core/message.h"

/* What libclarion lends to plugins. It passes messages on by their level. */
extern const clarion_host library_host;

#define LOG(level, ...) host_log(&library_host, (level), __VA_ARGS__)

#endif
