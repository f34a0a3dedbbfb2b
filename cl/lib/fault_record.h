/* The first data-dependent error of a queue: kernels write it, and the host reads it. */
#ifndef CL_LIB_FAULT_RECORD_H
#define CL_LIB_FAULT_RECORD_H

typedef struct fault_record {
    cl_uint status;
    cl_uint op;
    cl_long index; /* The index that was out of range, and the size of its axis. */
    cl_long size;
} fault_record;

#endif
