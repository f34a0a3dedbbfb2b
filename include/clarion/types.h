/* The vocabulary that hosts and plugins share: statuses, dtypes, scalars, device facts. */
#ifndef CLARION_TYPES_H
#define CLARION_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#ifdef __cplusplus
#define CLARION_BEGIN_DECLS extern "C" {
#define CLARION_END_DECLS }
#else
#define CLARION_BEGIN_DECLS
#define CLARION_END_DECLS
#endif
/* clang-format on */

#ifdef __GNUC__
#define CLARION_API __attribute__((visibility("default")))
#else
#define CLARION_API
#endif

/**
 * Whether a struct that starts with its size reaches to the end of `field`. Ask before using a
 * field that is newer than the library or plugin that filled the struct in.
 */
#define CLARION_HAS_FIELD(type, pointer, field)                                                    \
    ((pointer)->size >= offsetof(type, field) + sizeof((pointer)->field))

CLARION_BEGIN_DECLS

/** How a call ended. Treat a value that you do not know as a failure. */
typedef enum clarion_status {
    CLARION_OK = 0,
    CLARION_ERR_DTYPE = 1,       /**< A dtype is not allowed here, or two do not match. */
    CLARION_ERR_SHAPE = 2,       /**< Shapes do not fit, or a size is past the limits. */
    CLARION_ERR_AXIS = 3,        /**< An axis is out of range, or repeated. */
    CLARION_ERR_VALUE = 4,       /**< Another argument, attribute or option is bad. */
    CLARION_ERR_UNSUPPORTED = 5, /**< The call is valid, but this device cannot do it. */
    CLARION_ERR_INDEX = 6,       /**< Deferred: an index was out of range. */
    CLARION_ERR_DIVZERO = 7,     /**< Deferred: an integer was divided by zero. */
    CLARION_ERR_MEMORY = 8,      /**< Host or device memory ran out. */
    CLARION_ERR_DEVICE = 9,      /**< The driver failed to compile or to run something. */
    CLARION_ERR_NO_DEVICE = 10,  /**< No usable device matches the selector. */
    CLARION_ERR_IO = 11,         /**< A file or folder could not be used. */
    /** From a plugin's op slot only: it queued nothing, and the caller should find another way. */
    CLARION_DECLINED = 100
} clarion_status;

/* A compiler stops here if it shortens enums, as with -fshort-enums: that would be another ABI. */
typedef char clarion_enums_have_32_bits[sizeof(clarion_status) == 4 ? 1 : -1];

/** Element types. f16 and bf16 are storage types: ops compute them in f32 and round once. */
typedef enum clarion_dtype {
    CLARION_DTYPE_NONE = 0, /**< Where an op takes a dtype: its default. */
    CLARION_BOOL = 1,       /**< One byte, 0 or 1. */
    CLARION_U8 = 2,
    CLARION_I8 = 3,
    CLARION_I16 = 4,
    CLARION_I32 = 5,
    CLARION_I64 = 6,
    CLARION_F16 = 7,
    CLARION_BF16 = 8,
    CLARION_F32 = 9,
    CLARION_F64 = 10,
    CLARION_C64 = 11, /**< Two f32: the real part, then the imaginary. */
    CLARION_C128 = 12 /**< Two f64. */
} clarion_dtype;

/** A set of dtypes, with one bit for each. */
typedef uint64_t clarion_dtype_set;
#define CLARION_DTYPE_BIT(dtype) ((clarion_dtype_set)1 << (dtype))

/** Where an activation keeps its channels. Both apply to any rank. */
typedef enum clarion_layout {
    CLARION_NCHW = 0, /**< Axis 1. */
    CLARION_NHWC = 1  /**< The last axis. */
} clarion_layout;

/** An op's id, one of the CLARION_OP_* constants. An id never changes its meaning. */
typedef uint32_t clarion_op;

/** This struct never grows. */
typedef struct clarion_int_list {
    const int64_t *values; /**< May be NULL if there are none. */
    size_t count;
} clarion_int_list;

typedef enum clarion_scalar_kind {
    CLARION_SCALAR_NONE = 0, /**< No value. */
    CLARION_SCALAR_BOOL = 1,
    CLARION_SCALAR_INT = 2,
    CLARION_SCALAR_FLOAT = 3,
    CLARION_SCALAR_COMPLEX = 4
} clarion_scalar_kind;

/** A number on the host. It holds any element exactly. This struct never grows. */
typedef struct clarion_scalar {
    clarion_scalar_kind kind;
    uint32_t reserved; /**< Zero. */
    int64_t integer;   /**< BOOL (0 or 1) and INT. */
    double real;       /**< FLOAT and COMPLEX. */
    double imag;       /**< COMPLEX. */
} clarion_scalar;

static inline clarion_scalar clarion_scalar_bool(bool value)
{
    clarion_scalar scalar = {CLARION_SCALAR_BOOL, 0, value, 0, 0};
    return scalar;
}

static inline clarion_scalar clarion_scalar_int(int64_t value)
{
    clarion_scalar scalar = {CLARION_SCALAR_INT, 0, value, 0, 0};
    return scalar;
}

static inline clarion_scalar clarion_scalar_float(double value)
{
    clarion_scalar scalar = {CLARION_SCALAR_FLOAT, 0, 0, value, 0};
    return scalar;
}

static inline clarion_scalar clarion_scalar_complex(double real, double imag)
{
    clarion_scalar scalar = {CLARION_SCALAR_COMPLEX, 0, 0, real, imag};
    return scalar;
}

/** The selector `auto` prefers these in the order 1, 2, 3, 4, and never takes a REFERENCE. */
typedef enum clarion_device_kind {
    CLARION_DEVICE_DISCRETE_GPU = 1,
    CLARION_DEVICE_INTEGRATED_GPU = 2,
    CLARION_DEVICE_ACCELERATOR = 3,
    CLARION_DEVICE_CPU = 4,
    CLARION_DEVICE_REFERENCE = 5 /**< Written to judge other devices, not to be fast. */
} clarion_device_kind;

/** What is known of a device without opening it. Its giver owns it. Grows at its end. */
typedef struct clarion_device_info {
    size_t size;
    const char *id;   /**< The selector of this device alone, such as "opencl:0". */
    const char *name; /**< This and the next three are the driver's own words, and never NULL. */
    const char *vendor;
    const char *platform;
    const char *driver;
    const char *unusable; /**< Why it cannot be opened, or NULL if it can. */
    uint64_t memory_bytes;
    uint64_t max_buffer_bytes;
    clarion_dtype_set dtypes;
    clarion_device_kind kind;
    uint32_t compute_units;
    uint64_t features; /**< CLARION_FEATURE_* bits. */
} clarion_device_info;

enum clarion_feature {
    CLARION_FEATURE_HOST_MEMORY = 1, /**< Wrapping and mapping copy nothing. */
    CLARION_FEATURE_DENORMALS = 2,   /**< f32 denormals are kept, not flushed to zero. */
    CLARION_FEATURE_FMA = 4          /**< f32 multiply-add is fused in hardware. */
};

/** A choice made when a device was opened. Its giver owns it. Grows at its end. */
typedef struct clarion_setting {
    size_t size;
    const char *name;   /**< Such as "schedule". */
    const char *value;  /**< Such as "cpu". */
    const char *reason; /**< Why, for a person to read. */
} clarion_setting;

/** Memory use of a device, over all of its handles. Set `size` before asking. Grows at its end. */
typedef struct clarion_memory_usage {
    size_t size;
    uint64_t live_bytes;   /**< Held by tensors. Wrapped host memory does not count. */
    uint64_t pooled_bytes; /**< Released, and kept for reuse. */
    uint64_t peak_bytes;   /**< The most that live_bytes has been. */
    uint64_t allocations;  /**< How often the driver was asked for memory. */
    uint64_t requests;     /**< How often memory was needed, whether the pool had it or not. */
} clarion_memory_usage;

/** What the host will do with mapped memory. */
typedef enum clarion_access {
    CLARION_ACCESS_READ = 1,
    CLARION_ACCESS_WRITE = 2,
    CLARION_ACCESS_READ_WRITE = 3
} clarion_access;

/**
 * Told that wrapped host memory is no longer in use. It may run on any thread, a driver's
 * included, and must not call Clarion or block.
 */
typedef void (*clarion_release_fn)(void *user);

typedef enum clarion_log_level {
    CLARION_LOG_OFF = 0,
    CLARION_LOG_ERROR = 1,
    CLARION_LOG_WARNING = 2,
    CLARION_LOG_INFO = 3,
    CLARION_LOG_DEBUG = 4
} clarion_log_level;

/** Takes one message, without a newline. It may run on any thread, and must not call Clarion. */
typedef void (*clarion_log_fn)(void *user, clarion_log_level level, const char *text);

/** Where a plugin writes the cause of a failure, as a C string. This struct never grows. */
typedef struct clarion_message {
    char text[1024];
} clarion_message;

CLARION_END_DECLS

#endif
