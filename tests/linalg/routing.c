/*
 * Which products go to CLBlast, on an imitated GPU of 96 compute units that runs nothing. This
 * program exports its own version of the first routine that the plugin calls for any of them.
 */
#include <clblast_c.h>
#include <stdlib.h>

#include "faults/imitate.h"
#include "harness/harness.h"
#include "harness/support.h"
#include "verify/calls/workload.h"

static bool was_offered;

/* It fails, so our kernels take over. */
CLARION_API CLBlastStatusCode CLBlastSGemmTempBufferSize(
    const CLBlastLayout order, const CLBlastTranspose a_transpose,
    const CLBlastTranspose b_transpose, const size_t m, const size_t n, const size_t k,
    const size_t a_offset, const size_t a_ld, const size_t b_offset, const size_t b_ld,
    const size_t c_offset, const size_t c_ld, cl_command_queue *queue, size_t *temp_buffer_size)
{
    (void)order, (void)a_transpose, (void)b_transpose, (void)m, (void)n, (void)k, (void)a_offset;
    (void)a_ld, (void)b_offset, (void)b_ld, (void)c_offset, (void)c_ld, (void)queue;
    *temp_buffer_size = 0;
    was_offered = true;
    return CLBlastNotImplemented;
}

typedef enum route { BY_DEFAULT, IF_FORCED, NEVER } route;

static const struct product {
    const char *why, *call;
    route to_clblast;
} products[] = {
    {"large", "matmul f32[1024,1024] f32[1024,1024]", BY_DEFAULT},
    {"a plain layer", "linear f32[1024,1024] f32[1024,1024]", BY_DEFAULT},
    {"a batch that merges into one", "matmul f32[64,16,1024] f32[1024,1024]", BY_DEFAULT},
    {"just enough work", "matmul f32[1024,128] f32[128,1024]", BY_DEFAULT},
    {"too little", "matmul f32[1024,127] f32[127,1024]", IF_FORCED},
    {"a tile for each unit", "matmul f32[512,1024] f32[1024,768]", BY_DEFAULT},
    {"too few tiles", "matmul f32[512,1024] f32[1024,704]", IF_FORCED},
    {"a tile's rows", "matmul f32[64,512] f32[512,8192]", BY_DEFAULT},
    {"fewer rows", "matmul f32[63,512] f32[512,8192]", IF_FORCED},
    {"fewer columns", "matmul f32[8192,512] f32[512,63]", IF_FORCED},
    {"tiny", "matmul f32[2,2] f32[2,2]", IF_FORCED},
    {"a batch of small ones", "matmul f32[256,128,64] f32[256,64,128]", IF_FORCED},
    {"a bias", "linear f32[1024,1024] f32[1024,1024] f32[1024]", NEVER},
    {"a residual", "linear f32[1024,1024] f32[1024,1024] none f32[1024,1024]", NEVER},
    {"an activation", "linear activation=relu f32[1024,1024] f32[1024,1024]", NEVER},
};

static bool goes_to_clblast(const char *line, const char *option)
{
    clarion_device *device;
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){option, "math=builtin", NULL}, &device));
    call_spec spec;
    workload w = {0};
    clarion_message error;
    was_offered = false;
    bool has_run = call_spec_parse(line, NULL, &spec, &error) == CLARION_OK &&
                   workload_create(device, &spec, VALUES_UNSET, &w, &error) == CLARION_OK &&
                   workload_run(device, &w, &error) == CLARION_OK;
    workload_free(&w);
    clarion_device_release(device);
    ck_assert_msg(has_run, "%s: %s", line, error.text);
    return was_offered;
}

START_TEST(a_product_is_routed_by_its_shape)
{
    const struct product *p = &products[_i];
    ck_assert_msg(goes_to_clblast(p->call, "gemm=auto") == (p->to_clblast == BY_DEFAULT), "%s",
                  p->why);
    ck_assert_msg(goes_to_clblast(p->call, "gemm=clblast") == (p->to_clblast != NEVER),
                  "%s, forced", p->why);
    ck_assert_msg(!goes_to_clblast(p->call, "gemm=own"), "%s, with gemm=own", p->why);
}
END_TEST

static void imitate_a_gpu(void)
{
    imitate("rdna3");
    setenv("TEST_RECORD", scratch_folder("programs").text, true);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("routing");
    TCase *shapes = test_case_add(suite, "shapes");
    tcase_add_unchecked_fixture(shapes, imitate_a_gpu, NULL);
    ADD_TABLE_TEST(shapes, a_product_is_routed_by_its_shape, products);
    return suite;
}
