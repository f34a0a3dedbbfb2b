/*
 * PoCL finishes compiling a kernel at its first launch, so a dry run has to make one. That launch
 * has two dimensions, as no other has, and does nothing.
 */
#undef KERNEL_ENTRY
#define KERNEL_ENTRY                                                                               \
    if (get_work_dim() > 1) {                                                                      \
        KERNEL_EXIT                                                                                \
        return;                                                                                    \
    }
