#include <string.h>

#include "reference/elements.h"
#include "reference/slots.h"

clarion_status reference_copy(clarion_queue *queue, const clarion_copy_args *args,
                              clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    const clarion_view *views[] = {args->target, args->source};
    size_t bytes = (size_t)dtype_size(args->target->dtype);
    walk all;
    walk_plan(&all, views, COUNT_OF(views), ALL_AXES);
    WALK (&all, NULL)
        memcpy(element_address(views[0], all.at[0]), element_address(views[1], all.at[1]), bytes);
    return CLARION_OK;
}
