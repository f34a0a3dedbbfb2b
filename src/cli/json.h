/* Writing indented JSON. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with `stream` set and the rest zero. */
typedef struct json {
    FILE *stream;
    int depth;
    bool has_items; /* In the innermost open object or array. */
} json;

/* `key` names the value within an object. It is NULL within an array, and for the root. */

/* `bracket` is '{' or '[' to open, and its partner to close. */
void json_open(json *out, const char *key, char bracket);
void json_close(json *out, char bracket);

/* NULL gives null. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void json_string(json *out, const char *key, const char *text);
void json_integer(json *out, const char *key, uint64_t value);
void json_bool(json *out, const char *key, bool value);

#endif
