/*
 * Software prefetch on a CPU. The address need not be inside a buffer. OpenCL's own prefetch() does
 * nothing on PoCL.
 */

#define CACHE_LINE 64

/* The prefetch distance. The hardware's prefetcher stops at each page boundary and each jump. */
#define VECTORS_AHEAD 64

#if SCHEDULE_CPU && (defined(__x86_64__) || defined(__aarch64__)) && HAS_BUILTIN(__builtin_prefetch)
/* Into L1, for a line that is needed within a few dozen vectors. */
#define FETCH_NEAR(p) __builtin_prefetch((const void *)(size_t)(p), 0, 3)
/* Into L2, for one that is needed later. */
#define FETCH_FAR(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define FETCH_NEAR(p) ((void)0)
#define FETCH_FAR(p) ((void)0)
#endif
