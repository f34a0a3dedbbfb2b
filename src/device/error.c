#include "device/error.h"

clarion_message *last_error(void)
{
    static _Thread_local clarion_message message;
    return &message;
}

const char *clarion_last_error(void)
{
    return last_error()->text;
}

const char *clarion_status_name(clarion_status status)
{
#define NAME_OF(constant)                                                                          \
    case constant:                                                                                 \
        return #constant
    switch (status) {
        NAME_OF(CLARION_OK);
        NAME_OF(CLARION_ERR_DTYPE);
        NAME_OF(CLARION_ERR_SHAPE);
        NAME_OF(CLARION_ERR_AXIS);
        NAME_OF(CLARION_ERR_VALUE);
        NAME_OF(CLARION_ERR_UNSUPPORTED);
        NAME_OF(CLARION_ERR_INDEX);
        NAME_OF(CLARION_ERR_DIVZERO);
        NAME_OF(CLARION_ERR_MEMORY);
        NAME_OF(CLARION_ERR_DEVICE);
        NAME_OF(CLARION_ERR_NO_DEVICE);
        NAME_OF(CLARION_ERR_IO);
        NAME_OF(CLARION_DECLINED);
    }
    return "unknown status";
}
