/* Who multiplies matrices: the option `gemm`. */
#ifndef OPENCL_LINALG_GEMM_OPTION_H
#define OPENCL_LINALG_GEMM_OPTION_H

#include "core/dtype.h"

typedef enum gemm_choice {
    GEMM_OWN,
    GEMM_CLBLAST_WHERE_FAST,
    GEMM_CLBLAST /* Wherever it can. */
} gemm_choice;

/* What a context has learnt of CLBlast on its device. clblast.c guards it. */
typedef struct clblast_record {
    bool was_used;
    bool has_failed;
    clarion_dtype_set checked[2][2]; /* By whether it is the batched routine, and the padded way. */
} clblast_record;

/* While the queue is being made, and once it has a schedule. */
clarion_status gemm_choose(clarion_queue *queue, const char *const *options,
                           clarion_message *error);

/* Make CLBlast let go of a context that is about to end. */
void clblast_forget(clarion_context *context);

#endif
