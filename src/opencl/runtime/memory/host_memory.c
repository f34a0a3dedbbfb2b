#include "opencl/runtime/memory/host_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

typedef struct release_notice {
    clarion_release_fn release;
    void *user;
} release_notice;

static void CL_CALLBACK deliver_notice(cl_mem memory, void *argument)
{
    (void)memory;
    release_notice *notice = argument;
    notice->release(notice->user);
    free(notice);
}

cl_mem host_memory_wrap(cl_context context, void *data, uint64_t bytes, clarion_release_fn release,
                        void *user, cl_int *code)
{
    cl_mem memory = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, data, code);
    if (!memory || !release)
        return memory;

    release_notice *notice = malloc(sizeof *notice);
    *code = CL_OUT_OF_HOST_MEMORY;
    if (notice) {
        *notice = (release_notice){release, user};
        *code = clSetMemObjectDestructorCallback(memory, deliver_notice, notice);
    }
    if (*code == CL_SUCCESS)
        return memory;
    free(notice);
    clReleaseMemObject(memory);
    return NULL;
}

typedef struct pages {
    char *start;
    size_t bytes;
} pages;

static pages *map_pages(uint64_t bytes)
{
    pages *p = malloc(sizeof *p);
    if (!p)
        return NULL;
    p->bytes = (size_t)round_up((int64_t)bytes, sysconf(_SC_PAGESIZE));
    size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    p->start =
        mmap(NULL, p->bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (p->start == MAP_FAILED) {
        free(p);
        return NULL;
    }
    if (slack) {
        size_t lead = -(uintptr_t)p->start % HUGE_PAGE;
        if (lead)
            munmap(p->start, lead);
        p->start += lead;
        munmap(p->start + p->bytes, slack - lead);
#ifdef MADV_HUGEPAGE
        madvise(p->start, p->bytes, MADV_HUGEPAGE);
#endif
    }
    return p;
}

static void unmap_pages(void *argument)
{
    pages *p = argument;
    munmap(p->start, p->bytes);
    free(p);
}

cl_mem host_memory_allocate(cl_context context, uint64_t bytes, cl_int *code)
{
    *code = CL_OUT_OF_HOST_MEMORY;
    pages *p = map_pages(bytes);
    if (!p)
        return NULL;
    cl_mem memory = host_memory_wrap(context, p->start, bytes, unmap_pages, p, code);
    if (!memory)
        unmap_pages(p);
    return memory;
}
