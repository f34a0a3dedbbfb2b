/* How kernels load and store their operands: the host's side of cl/lib/storage/. */
#ifndef OPENCL_LAUNCH_STORAGE_H
#define OPENCL_LAUNCH_STORAGE_H

#include "opencl/jit/source.h"

/* How an operand's lanes lie in memory. */
typedef enum access_kind {
    ACCESS_STRIDED,
    ACCESS_BROADCAST, /* For inputs only. */
    ACCESS_CONTIGUOUS,
    ACCESS_ALIGNED,  /* Contiguous, and every vector starts on a multiple of its size. */
    ACCESS_STREAMED, /* Aligned, and stored past the caches. For outputs only; not complex. */
    ACCESS_ANY /* Whatever the stride says, as the kernel runs. For the cpu schedule; not complex.
                */
} access_kind;

/* The type whose lanes hold an element of `dtype` as it is in memory. */
clarion_dtype storage_type(clarion_dtype dtype);

/* The OpenCL C type of one element. */
const char *storage_element_name(clarion_dtype dtype);

/* The suffix of load_ and store_, such as "contiguous_f32", and the file that defines them. */
short_text storage_function_suffix(clarion_dtype dtype, access_kind access);
void storage_include(source *s, clarion_dtype dtype);

/*
 * Define three names for an operand, which take and give vectors of its compute type:
 * the element type <name>_t, LOAD_<name>(p, stride, lanes) and STORE_<name>(p, stride, lanes, x).
 */
void storage_bind(source *s, const char *name, clarion_dtype dtype, access_kind access);

/* After that: <name>_vector, a vector as it is stored, and WIDEN_<name>() of such a vector. */
void storage_bind_stored(source *s, const char *name, clarion_dtype dtype);

/* The lanes for a kernel whose narrowest operand and widest value have these sizes in bytes. */
int choose_width(const clarion_queue *queue, int64_t narrowest, int64_t widest);

/* Whether a kernel that moves this many bytes in all should store past the caches. */
bool prefers_streaming(const clarion_queue *queue, int64_t bytes);

#endif
