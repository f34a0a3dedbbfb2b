/* Device options: a NULL-terminated list of "name=value", over the variables CLARION_<NAME>. */
#ifndef CORE_OPTIONS_H
#define CORE_OPTIONS_H

#include "core/message.h"

/* A variable's value. NULL if it is unset or empty, and always in a setuid program. */
const char *environment_get(const char *name);

/* The option's last value in `options`, which may be NULL; else its variable's; else NULL. */
const char *option_get(const char *const *options, const char *name);

/* The value's position in the NULL-terminated `choices`. An unset option gives 0. */
clarion_status option_get_choice(const char *const *options, const char *name,
                                 const char *const *choices, size_t *choice,
                                 clarion_message *error);

/* A size in bytes, with an optional K, M or G for 2^10, 2^20 or 2^30. Unset leaves `*bytes`. */
clarion_status option_get_bytes(const char *const *options, const char *name, uint64_t *bytes,
                                clarion_message *error);

/* Find `text`, in any case, in the NULL-terminated `choices`. */
bool choice_find(const char *const *choices, const char *text, size_t *choice);

/* "auto, cpu or gpu" */
short_text format_choices(const char *const *choices);

#endif
