/* The option `report`: what the provider chose for a session, as a line of JSON for each fact. */
#ifndef ONNXRUNTIME_BASE_REPORT_H
#define ONNXRUNTIME_BASE_REPORT_H

#include <stdio.h>

#include "onnxruntime/base/failure.h"

typedef struct report_field {
    const char *key, *text;
} report_field;

/* Open the file to append to it. Without a path there is no report, and `*report` is NULL. */
clarion_status report_open(const char *path, FILE **report);

/* Both allow NULL. The fields end with one that has no key. */
void report_write(FILE *report, const char *event, const report_field *fields);
void report_close(FILE *report);

#define REPORT(report, event, ...)                                                                 \
    report_write(report, event, (const report_field[]){__VA_ARGS__, {NULL, NULL}})

#endif
