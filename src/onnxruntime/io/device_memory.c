#include "onnxruntime/io/device_memory.h"

#include <stdlib.h>
#include <sys/mman.h>

/* "CLR". It has more than the 16 bits of a PCI vendor, whose memory is another provider's. */
enum { VENDOR_ID = 0x434C52 };

typedef struct block {
    struct block *next;
    char *address;
    size_t bytes;
    clarion_tensor *buffer; /* NULL until its first use. */
} block;

clarion_status device_memory_init(device_memory *m, const char *selector, int32_t id)
{
    *m = (device_memory){.selector = selector, .lock = PTHREAD_MUTEX_INITIALIZER};
    return from_ort(ort->CreateMemoryInfo_V2(PACKAGE_NAME, OrtMemoryInfoDeviceType_GPU, VENDOR_ID,
                                             id, OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator,
                                             &m->info));
}

void device_memory_clear(device_memory *m)
{
    while (m->blocks)
        device_memory_free(m, m->blocks->address);
    clarion_device_release(m->device);
    ort->ReleaseMemoryInfo(m->info);
    pthread_mutex_destroy(&m->lock);
}

clarion_status device_memory_handle(device_memory *m, clarion_device **device)
{
    pthread_mutex_lock(&m->lock);
    clarion_status status =
        m->device ? CLARION_OK : checked(clarion_device_open(m->selector, NULL, &m->device));
    *device = m->device;
    pthread_mutex_unlock(&m->lock);
    return status;
}

void *device_memory_allocate(device_memory *m, size_t bytes)
{
    block *b = malloc(sizeof *b);
    if (!b)
        return NULL;
    *b = (block){.bytes = bytes ? bytes : 1};
    b->address = mmap(NULL, b->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (b->address == MAP_FAILED) {
        free(b);
        return NULL;
    }
    pthread_mutex_lock(&m->lock);
    b->next = m->blocks;
    m->blocks = b;
    pthread_mutex_unlock(&m->lock);
    return b->address;
}

/* The link to the block that has this address, or else the last link. Hold the lock. */
static block **find_block(device_memory *m, const void *address)
{
    block **link = &m->blocks;
    while (*link && (uintptr_t)address - (uintptr_t)(*link)->address >= (*link)->bytes)
        link = &(*link)->next;
    return link;
}

void device_memory_free(device_memory *m, void *address)
{
    pthread_mutex_lock(&m->lock);
    block **link = find_block(m, address), *b = *link;
    if (b)
        *link = b->next;
    pthread_mutex_unlock(&m->lock);
    if (!b)
        return;
    clarion_tensor_release(b->buffer);
    munmap(b->address, b->bytes);
    free(b);
}

bool device_memory_is(const device_memory *m, const OrtMemoryDevice *other)
{
    const OrtEpApi *api = ort->GetEpApi();
    return api->MemoryDevice_AreEqual(api->MemoryInfo_GetMemoryDevice(m->info), other);
}

static clarion_status view_block(block *b, clarion_device *device, const host_array *array,
                                 clarion_tensor **view)
{
    if (!b)
        return REFUSE(CLARION_ERR_VALUE, "%p is not an address from Clarion's allocator",
                      array->data);
    int64_t offset = (const char *)array->data - b->address, item = dtype_size(array->dtype);
    if (offset % item != 0)
        return REFUSE(CLARION_ERR_VALUE, "%p is not aligned for %s", array->data,
                      dtype_name(array->dtype));
    if (!b->buffer)
        TRY(checked(clarion_tensor_create(device, CLARION_U8, &(int64_t){(int64_t)b->bytes}, 1,
                                          &b->buffer)));
    return checked(clarion_tensor_view_as(b->buffer, array->dtype, array->shape.sizes, NULL,
                                          array->shape.rank, offset / item, view));
}

clarion_status device_memory_view(device_memory *m, const host_array *array, clarion_tensor **view)
{
    const shape *s = &array->shape;
    clarion_device *device;
    TRY(device_memory_handle(m, &device));
    if (shape_count(s) == 0)
        return checked(clarion_tensor_create(device, array->dtype, s->sizes, s->rank, view));
    pthread_mutex_lock(&m->lock);
    clarion_status status = view_block(*find_block(m, array->data), device, array, view);
    pthread_mutex_unlock(&m->lock);
    return status;
}
