/*
 * Asking a CPU for a cache line before it is needed. The address need not be inside a buffer.
 * OpenCL's own prefetch() does nothing on PoCL.
 */

/* How far ahead a stream asks. A CPU's own prefetcher stops at the end of each page and run. */
#define VECTORS_AHEAD 64

#if SCHEDULE_CPU && (defined(__x86_64__) || defined(__aarch64__)) && HAS_BUILTIN(__builtin_prefetch)
/* For a line that is wanted within a few dozen vectors, */
#define FETCH_NEAR(p) __builtin_prefetch((const void *)(size_t)(p), 0, 3)
/* and for one that should wait outside the first cache. */
#define FETCH_FAR(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define FETCH_NEAR(p) ((void)0)
#define FETCH_FAR(p) ((void)0)
#endif
