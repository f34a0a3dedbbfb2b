/*
 * A host's memory has no slack after its last element, as a pooled buffer has. Here each input ends
 * where a page that cannot be read begins, so on a CPU device a kernel that reads past it crashes.
 */
#include <sys/mman.h>

#include "harness/support.h"

static const struct {
    const char *call;
    const char *inputs[3];
    const char *wanted;
} calls[] = {
    {"add", {"f32[3,37] 1", "f32[37] 2"}, "f32[3,37] 3"},
    {"cast dtype=f32", {"f16[1003] 2"}, "f32[1003] 2"},
    {"reduce_sum axes=1", {"f32[3,37] 1"}, "f32[3] 37"},
    {"reduce_sum axes=0", {"f32[3,37] 1"}, "f32[37] 3"},
    {"softmax", {"f32[3,20] 1"}, "f32[3,20] 0.05"},
    {"layer_norm", {"f32[3,37] 1", "f32[37] 2", "f32[37] 5"}, "f32[3,37] 5"},
    {"matmul", {"f32[7,37] 1", "f32[37,19] 2"}, "f32[7,19] 74"},
    {"linear", {"f32[1,37] 1", "f32[19,37] 2", "f32[19] 1"}, "f32[1,19] 75"},
    {"conv2d", {"f32[1,3,7,7] 1", "f32[5,3,3,3] 2"}, "f32[1,5,5,5] 54"},
};

enum { ROOM = 1 << 16 }; /* A multiple of any page size. */

static void unmap_pages(void *pages)
{
    munmap(pages, (size_t)2 * ROOM);
}

static clarion_tensor *before_a_closed_page(clarion_device *device, const char *literal)
{
    clarion_tensor *model = tensor_of(test_device(ON_REFERENCE), literal), *t = NULL;
    size_t bytes = (size_t)clarion_tensor_numel(model) * clarion_tensor_itemsize(model);
    char *pages =
        mmap(NULL, (size_t)2 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages != MAP_FAILED && mprotect(pages + ROOM, ROOM, PROT_NONE) == 0);
    char *data = pages + ROOM - bytes;
    ASSERT_OK(clarion_tensor_read(test_device(ON_REFERENCE), model, data, bytes));
    ASSERT_OK(clarion_tensor_wrap(device, clarion_tensor_dtype(model), clarion_tensor_shape(model),
                                  clarion_tensor_ndim(model), data, bytes, unmap_pages, pages, &t));
    return keep(t);
}

START_TEST(no_kernel_reads_past_the_last_element)
{
    for (int target = 0; target < SCHEDULE_COUNT; target++) {
        clarion_device *device = test_device(target);
        clarion_tensor *inputs[COUNT_OF(calls->inputs)], *out = NULL;
        size_t count = 0;
        for (; count < COUNT_OF(inputs) && calls[_i].inputs[count]; count++)
            inputs[count] = before_a_closed_page(device, calls[_i].inputs[count]);
        ASSERT_OK(run_op(device, calls[_i].call, inputs, count, &out, 1));
        ASSERT_TENSOR(device, out, calls[_i].wanted, 4);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("edges of a host's memory");
    ADD_TABLE_TEST(test_case_add(suite, "reads"), no_kernel_reads_past_the_last_element, calls);
    return suite;
}
