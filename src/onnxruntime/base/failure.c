#include "onnxruntime/base/failure.h"

clarion_message *failure(void)
{
    static _Thread_local clarion_message message;
    return &message;
}
