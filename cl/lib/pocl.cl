/*
 * Makes a program about twice as quick to compile on PoCL 3.1's CPU device. No other driver gets
 * this file, and the kernels compute with the same instructions.
 */

/* The host's build options define this, so a source that is saved compiles elsewhere too. */
#ifdef SKIPS_OPENCL_HEADER

/*
 * PoCL compiles a kernel three times: by itself, and inlined into each of two launchers. LLVM does
 * not inline a function that takes a label's address, so with this at the kernel's exits the
 * launchers just call the kernel. PoCL removes a plain `noinline`.
 */
#undef KERNEL_EXIT
#define KERNEL_EXIT                                                                                \
    {                                                                                              \
        __label__ here;                                                                            \
    here:;                                                                                         \
        volatile size_t prevents_inlining = (size_t) && here;                                      \
    }

/*
 * PoCL reads Clang's opencl-c.h, of 900 KB, twice for each program, and once even for one that it
 * has cached. The build options skip that header, and the built-ins that cl/ calls are declared
 * here instead, each for all types and widths. If a kernel fails with "use of undeclared
 * identifier", add the built-in.
 */
#define BUILTIN __attribute__((overloadable))
#define CONST_BUILTIN __attribute__((overloadable, const))

/* These apply `declare` to each type, or to each width of one. A scalar's width is empty. */
#if USES_F64
#define IF_F64(text) text
#else
#define IF_F64(text)
#endif
/* clang-format off */
#define EACH_VECTOR_WIDTH(declare, type) \
    declare(type, 2) declare(type, 4) declare(type, 8) declare(type, 16)
#define EACH_WIDTH(declare, type) declare(type, ) EACH_VECTOR_WIDTH(declare, type)
#define EACH_FLOAT(each, declare) each(declare, float) IF_F64(each(declare, double))
#define EACH_SIGNED(each, declare) \
    each(declare, char) each(declare, short) each(declare, int) each(declare, long)
#define EACH_INTEGER(each, declare) \
    EACH_SIGNED(each, declare) \
    each(declare, uchar) each(declare, ushort) each(declare, uint) each(declare, ulong)
#define EACH_TYPE(each, declare) EACH_INTEGER(each, declare) EACH_FLOAT(each, declare)

#define DECLARE_MATH(t, n) \
    CONST_BUILTIN t##n atan(t##n), ceil(t##n), cos(t##n), cosh(t##n), erf(t##n), erfc(t##n), \
        exp(t##n), expm1(t##n), fabs(t##n), floor(t##n), log(t##n), log1p(t##n), rint(t##n), \
        rsqrt(t##n), sin(t##n), sinh(t##n), sqrt(t##n), tanh(t##n), trunc(t##n), \
        atan2(t##n, t##n), fmod(t##n, t##n), pow(t##n, t##n), fma(t##n, t##n, t##n);
#define DECLARE_COMMON(t, n) \
    CONST_BUILTIN t##n min(t##n, t##n), max(t##n, t##n), clamp(t##n, t##n, t##n);
#define DECLARE_CLZ(t, n) CONST_BUILTIN t##n clz(t##n);
#define DECLARE_ANY_ALL(t, n) CONST_BUILTIN int any(t##n), all(t##n);
#define DECLARE_CONVERT(t, n) \
    CONST_BUILTIN t##n convert_##t##n(char##n), convert_##t##n(uchar##n), \
        convert_##t##n(short##n), convert_##t##n(ushort##n), convert_##t##n(int##n), \
        convert_##t##n(uint##n), convert_##t##n(long##n), convert_##t##n(ulong##n), \
        convert_##t##n(float##n); \
    IF_F64(CONST_BUILTIN t##n convert_##t##n(double##n);)
#define DECLARE_ACCESS(t, n) \
    BUILTIN __attribute__((pure)) t##n vload##n(size_t, const __global t *), \
        vload##n(size_t, const __local t *); \
    BUILTIN void vstore##n(t##n, size_t, __global t *), vstore##n(t##n, size_t, __local t *);
/* clang-format on */

EACH_FLOAT(EACH_WIDTH, DECLARE_MATH)
EACH_TYPE(EACH_WIDTH, DECLARE_COMMON)
EACH_INTEGER(EACH_WIDTH, DECLARE_CLZ)
EACH_SIGNED(EACH_WIDTH, DECLARE_ANY_ALL)
EACH_TYPE(EACH_VECTOR_WIDTH, DECLARE_CONVERT)
EACH_TYPE(EACH_VECTOR_WIDTH, DECLARE_ACCESS)

CONST_BUILTIN size_t get_global_id(uint), get_global_offset(uint), get_global_size(uint),
    get_group_id(uint), get_local_id(uint), get_local_size(uint), get_num_groups(uint);
CONST_BUILTIN uint get_work_dim(void);
BUILTIN __attribute__((convergent)) void barrier(cl_mem_fence_flags);
BUILTIN uint atomic_cmpxchg(volatile __global uint *, uint, uint);
BUILTIN uint atomic_xchg(volatile __global uint *, uint);

#endif
