#include "onnxruntime/base/report.h"

#include <errno.h>
#include <string.h>

#include "core/json_text.h"

clarion_status report_open(const char *path, FILE **report)
{
    *report = path ? fopen(path, "ae") : NULL;
    if (path && !*report)
        return REFUSE(CLARION_ERR_IO, "cannot write the report (CLARION_REPORT) to '%.600s': %s",
                      path, strerror(errno));
    return CLARION_OK;
}

void report_write(FILE *report, const char *event, const report_field *fields)
{
    if (!report)
        return;
    fprintf(report, "{\"event\":\"%s\"", event);
    for (; fields->key; fields++) {
        fprintf(report, ",\"%s\":", fields->key);
        json_quote(report, fields->text);
    }
    fputs("}\n", report);
    fflush(report);
}

void report_close(FILE *report)
{
    if (report)
        fclose(report);
}
