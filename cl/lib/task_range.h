/* The last argument of a kernel that tasks_launch() runs, for the host and the kernels. */
#ifndef CL_LIB_TASK_RANGE_H
#define CL_LIB_TASK_RANGE_H

typedef struct {
    index_t end;   /* The number of tasks. */
    index_t block; /* Tasks for each work-item. */
} task_range;

#endif
