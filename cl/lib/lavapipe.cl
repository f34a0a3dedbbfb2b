/*
 * lavapipe makes a load whose address all work-items share even in a branch that none takes, and so
 * reads from NULL. It masks the load if the address depends on the work-item. Other drivers never
 * see this file.
 */
__attribute__((overloadable)) uint get_sub_group_local_id(void);

/* Every launch has one dimension, so this adds 0. A local id would be folded in a group of one. */
#undef OPTIONAL_BUFFER
#define OPTIONAL_BUFFER(p) ((p) + get_sub_group_local_id() * (get_work_dim() - 1))
