/* The functions of <clarion/dlpack.h>. */
#include <clarion/dlpack.h>

#include <inttypes.h>
#include <stdlib.h>

#include "interop/dlpack_versioned.h"
#include "interop/opencl.h"

enum { TYPE_CODE_BOOL = 6 }; /* kDLBool, which older headers lack. */

enum {
    MAJOR_VERSION = 1,
    EXPORT_FLAGS = CLARION_DLPACK_READ_ONLY | CLARION_DLPACK_COPY,
    FLAG_SUBBYTE_PADDED = 4, /* It means nothing for any dtype that Clarion has. */
    IMPORT_FLAGS = EXPORT_FLAGS | FLAG_SUBBYTE_PADDED
};

static DLDataType type_of(clarion_dtype dtype)
{
    static const uint8_t codes[] = {
        [CLARION_SCALAR_BOOL] = TYPE_CODE_BOOL,
        [CLARION_SCALAR_INT] = kDLInt,
        [CLARION_SCALAR_FLOAT] = kDLFloat,
        [CLARION_SCALAR_COMPLEX] = kDLComplex,
    };
    DLDataType type = {codes[dtype_kind(dtype)], (uint8_t)(8 * dtype_size(dtype)), 1};
    if (dtype == CLARION_U8)
        type.code = kDLUInt;
    if (dtype == CLARION_BF16)
        type.code = kDLBfloat;
    return type;
}

static clarion_status find_dtype(DLDataType given, clarion_dtype *dtype)
{
    for (int candidate = DTYPE_FIRST; candidate <= DTYPE_LAST; candidate++) {
        DLDataType type = type_of((clarion_dtype)candidate);
        if (type.code == given.code && type.bits == given.bits && type.lanes == given.lanes) {
            *dtype = (clarion_dtype)candidate;
            return CLARION_OK;
        }
    }
    return REFUSE(CLARION_ERR_DTYPE, "no dtype has the type code %u, %u bits and %u lanes",
                  given.code, given.bits, given.lanes);
}

/* Importing. */

/* Producers leave anything in the strides that are never stepped over. */
static clarion_status read_layout(const DLTensor *given, layout *l)
{
    if (given->ndim < 0)
        return REFUSE(CLARION_ERR_SHAPE, "ndim is %d", (int)given->ndim);
    TRY(layout_make(given->shape, NULL, (size_t)given->ndim, 0, l, last_error()));
    for (size_t axis = 0; given->strides && axis < l->shape.rank; axis++)
        if (l->shape.sizes[axis] > 1 && shape_count(&l->shape) > 0)
            l->strides[axis] = given->strides[axis];
    return CLARION_OK;
}

/* The buffer is the memory from the lowest element to the highest. */
static clarion_status import_host_memory(clarion_device *device, const DLTensor *given,
                                         clarion_dtype dtype, layout l, clarion_tensor **out)
{
    if (shape_count(&l.shape) == 0)
        return tensor_create(device, dtype, &l.shape, out);
    extent span;
    int64_t item = dtype_size(dtype);
    if (!layout_extent(&l, &span) || (uint64_t)(span.count * item) > SIZE_MAX)
        return REFUSE(CLARION_ERR_SHAPE, "with shape %s, the strides %s span too much memory",
                      format_shape(&l.shape).text, format_list(l.strides, l.shape.rank).text);
    if (!given->data)
        return REFUSE(CLARION_ERR_VALUE, "data is NULL, but the tensor is not empty");

    char *lowest = (char *)given->data + given->byte_offset + span.first * item;
    l.offset = -span.first;
    return tensor_wrap_strided(device, dtype, &l, lowest, span.count * item, out);
}

static clarion_status import_cl_mem(clarion_device *device, const DLTensor *given,
                                    clarion_dtype dtype, layout l, clarion_tensor **out)
{
    uint64_t item = (uint64_t)dtype_size(dtype);
    if (given->byte_offset % item != 0 || given->byte_offset > INT64_MAX)
        return REFUSE(CLARION_ERR_VALUE, "byte_offset is %" PRIu64 ", where no %s can start",
                      given->byte_offset, dtype_name(dtype));
    l.offset = (int64_t)(given->byte_offset / item);
    return opencl_wrap(device, dtype, &l, given->data, out);
}

static void call_deleter(void *lender)
{
    DLManagedTensor *managed = lender;
    if (managed->deleter)
        managed->deleter(managed);
}

static void call_versioned_deleter(void *lender)
{
    DLManagedTensorVersioned *managed = lender;
    if (managed->deleter)
        managed->deleter(managed);
}

static clarion_status import(clarion_device *device, const DLTensor *given, void (*repay)(void *),
                             void *lender, clarion_tensor **out)
{
    bool is_host_memory = given->device.device_type == kDLCPU;
    if (!is_host_memory && given->device.device_type != kDLOpenCL)
        return REFUSE(CLARION_ERR_UNSUPPORTED,
                      "the device type is %d, but must be kDLCPU (1) or kDLOpenCL (4)",
                      (int)given->device.device_type);
    clarion_dtype dtype;
    layout l;
    TRY(find_dtype(given->dtype, &dtype));
    TRY(device_check_dtype(device, dtype));
    TRY(read_layout(given, &l));
    TRY((is_host_memory ? import_host_memory : import_cl_mem)(device, given, dtype, l, out));
    (*out)->storage->loan = (storage_loan){repay, lender, is_host_memory};
    return CLARION_OK;
}

clarion_status clarion_dlpack_import(clarion_device *device, DLManagedTensor *managed,
                                     clarion_tensor **tensor)
{
    REQUIRE(device);
    REQUIRE(managed);
    REQUIRE(tensor);
    return failing_as(__func__, import(device, &managed->dl_tensor, call_deleter, managed, tensor));
}

static clarion_status import_versioned(clarion_device *device, DLManagedTensorVersioned *managed,
                                       clarion_tensor **out)
{
    /* Another major version may have another layout. */
    if (managed->version.major != MAJOR_VERSION)
        return REFUSE(CLARION_ERR_UNSUPPORTED,
                      "the version is %" PRIu32 ".%" PRIu32 ", but must be %d.x",
                      managed->version.major, managed->version.minor, MAJOR_VERSION);
    uint64_t unknown = managed->flags & ~(uint64_t)IMPORT_FLAGS;
    if (unknown)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "the flags 0x%" PRIx64 " are unknown", unknown);
    TRY(import(device, &managed->dl_tensor, call_versioned_deleter, managed, out));
    if (managed->flags & CLARION_DLPACK_READ_ONLY)
        (*out)->storage->is_read_only = true;
    return CLARION_OK;
}

clarion_status clarion_dlpack_import_versioned(clarion_device *device,
                                               DLManagedTensorVersioned *managed,
                                               clarion_tensor **tensor)
{
    REQUIRE(device);
    REQUIRE(managed);
    REQUIRE(tensor);
    return failing_as(__func__, import_versioned(device, managed, tensor));
}

/* Exporting. */

typedef struct exported {
    union {
        DLManagedTensor unversioned;
        DLManagedTensorVersioned versioned;
    };
    DLTensor described;
    clarion_tensor *tensor;
    layout layout; /* The consumer's own copy, since its pointers to it are not const. */
} exported;

static bool holds_mapping(const exported *e)
{
    return e->described.device.device_type == kDLCPU && !tensor_is_empty(e->tensor);
}

static void end_export(exported *e)
{
    if (holds_mapping(e))
        storage_end_lent_mapping(e->tensor->storage);
    clarion_tensor_release(e->tensor);
    free(e);
}

static void delete_unversioned(DLManagedTensor *managed)
{
    end_export(managed->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *managed)
{
    end_export(managed->manager_ctx);
}

static clarion_status export_host_memory(clarion_device *device, clarion_access access, exported *e)
{
    e->described.device = (DLDevice){kDLCPU, 0};
    TRY(clarion_tensor_map(device, e->tensor, access, &e->described.data));
    if (holds_mapping(e))
        storage_lend_mapping(e->tensor->storage);
    return CLARION_OK;
}

/* It waits, since DLPack has no way to order the consumer's queue after ours. */
static clarion_status export_cl_mem(clarion_device *device, clarion_access access, exported *e)
{
    clarion_tensor *t = e->tensor;
    struct _cl_mem *memory;
    TRY(opencl_share(device, t, access, &memory));
    e->described.device = (DLDevice){kDLOpenCL, (int)device->physical->index};
    if (!tensor_is_empty(t)) {
        e->described.data = memory;
        e->described.byte_offset = (uint64_t)(t->layout.offset * dtype_size(t->dtype));
    }
    return clarion_device_sync(device);
}

static clarion_status check_export(const clarion_device *device, const clarion_tensor *t,
                                   clarion_dlpack_memory memory)
{
    if (memory != CLARION_DLPACK_CPU && memory != CLARION_DLPACK_OPENCL)
        return REFUSE(CLARION_ERR_VALUE, "%d is no clarion_dlpack_memory", (int)memory);
    return tensor_check_device(t, device, "the tensor");
}

/* The caller fills in one of the two structs. */
static clarion_status begin_export(clarion_device *device, clarion_tensor *t,
                                   clarion_dlpack_memory memory, bool is_read_only, exported **out)
{
    exported *e = malloc(sizeof *e);
    if (!e)
        return REFUSE_MEMORY();
    *e = (exported){.tensor = t, .layout = t->layout};
    e->described = (DLTensor){
        .ndim = (int)e->layout.shape.rank,
        .dtype = type_of(t->dtype),
        .shape = e->layout.shape.sizes,
        .strides = e->layout.strides,
    };
    clarion_access access = is_read_only ? CLARION_ACCESS_READ : CLARION_ACCESS_READ_WRITE;
    clarion_status status =
        (memory == CLARION_DLPACK_CPU ? export_host_memory : export_cl_mem)(device, access, e);
    if (status != CLARION_OK) {
        free(e);
        return status;
    }
    clarion_tensor_retain(t);
    *out = e;
    return CLARION_OK;
}

static clarion_status export_unversioned(clarion_device *device, clarion_tensor *t,
                                         clarion_dlpack_memory memory, DLManagedTensor **managed)
{
    TRY(check_export(device, t, memory));
    /* Only a versioned import can be read-only without a cl_mem that says so. */
    const storage *s = t->storage;
    bool says_so = memory == CLARION_DLPACK_OPENCL && s->loan.repay != call_versioned_deleter;
    if (s->is_read_only && !says_so)
        return REFUSE(CLARION_ERR_VALUE, "the tensor is read-only, which a DLManagedTensor cannot "
                                         "say; use the versioned export, or export a clone");
    exported *e;
    TRY(begin_export(device, t, memory, s->is_read_only, &e));
    e->unversioned = (DLManagedTensor){e->described, e, delete_unversioned};
    *managed = &e->unversioned;
    return CLARION_OK;
}

clarion_status clarion_dlpack_export(clarion_device *device, clarion_tensor *tensor,
                                     clarion_dlpack_memory memory, DLManagedTensor **managed)
{
    REQUIRE(device);
    REQUIRE(tensor);
    REQUIRE(managed);
    return failing_as(__func__, export_unversioned(device, tensor, memory, managed));
}

static clarion_status export_versioned(clarion_device *device, clarion_tensor *t,
                                       clarion_dlpack_memory memory, uint64_t flags,
                                       DLManagedTensorVersioned **managed)
{
    if (t->storage->is_read_only)
        flags |= CLARION_DLPACK_READ_ONLY;
    exported *e;
    TRY(begin_export(device, t, memory, flags & CLARION_DLPACK_READ_ONLY, &e));
    e->versioned =
        (DLManagedTensorVersioned){{MAJOR_VERSION, 0}, e, delete_versioned, flags, e->described};
    *managed = &e->versioned;
    return CLARION_OK;
}

static clarion_status export_copy(clarion_device *device, const clarion_tensor *t,
                                  clarion_dlpack_memory memory, uint64_t flags,
                                  DLManagedTensorVersioned **managed)
{
    clarion_tensor *copy;
    TRY(tensor_create(device, t->dtype, tensor_shape(t), &copy));
    clarion_status status = tensor_copy(device, copy, t);
    if (status == CLARION_OK)
        status = export_versioned(device, copy, memory, flags, managed);
    clarion_tensor_release(copy);
    return status;
}

clarion_status clarion_dlpack_export_versioned(clarion_device *device, clarion_tensor *tensor,
                                               clarion_dlpack_memory memory, uint64_t flags,
                                               DLManagedTensorVersioned **managed)
{
    REQUIRE(device);
    REQUIRE(tensor);
    REQUIRE(managed);
    TRY(failing_as(__func__, check_export(device, tensor, memory)));
    if (flags & ~(uint64_t)EXPORT_FLAGS)
        return REFUSE(CLARION_ERR_VALUE, "%s: 0x%" PRIx64 " is no union of clarion_dlpack_flag",
                      __func__, flags);
    if (flags & CLARION_DLPACK_COPY)
        return failing_as(__func__, export_copy(device, tensor, memory, flags, managed));
    return failing_as(__func__, export_versioned(device, tensor, memory, flags, managed));
}
