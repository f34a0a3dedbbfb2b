/*
 * What the Check suites share. A test program defines test_suite(), and gets main() from here.
 * Tests run in one process: a driver does not survive a fork, and each program compiles once.
 */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#ifdef CHECK_IS_MISSING
#error "the tests need Check: install check and pkg-config (or check-devel), and configure again"
#endif
#include <check.h>

#include "verify/calls/table.h"
#include "verify/check.h"

/* Suites. */

Suite *test_suite(void);

/* Add a test case. Each of its tests starts without kept tensors and without deferred errors. */
TCase *test_case_add(Suite *suite, const char *name);

/* Add a test that runs once for each element of an array, with its position in `_i`. */
#define ADD_TABLE_TEST(test_case, test, table)                                                     \
    tcase_add_loop_test(test_case, test, 0, (int)COUNT_OF(table))

bool test_is_wide(void);  /* Whether this is `make wide-sweep`. */
bool test_is_small(void); /* Whether TEST_SMALL asks for sizes that suit an interpreter. */
uint64_t test_seed(void); /* The variable TEST_SEED, or 0. */

/* Statuses. Unlike Check's own assertions, these cost nothing when they hold. */

#define TEXT_OF(token) #token
#define TEXT_OF_VALUE(macro) TEXT_OF(macro)
#define HERE __FILE__ ":" TEXT_OF_VALUE(__LINE__)

#define ASSERT_OK(call) assert_status_at(HERE, (call), CLARION_OK, NULL)

/* The call fails with `status`, and its message holds `words`. */
#define ASSERT_FAILS(call, status, words) assert_status_at(HERE, call, status, words)

void assert_status_at(const char *where, clarion_status got, clarion_status wanted,
                      const char *words);

/* Devices. */

/* CLARION_DEVICE chooses the device for the first two and for ON_RULES. */
typedef enum test_target {
    ON_CPU_SCHEDULE,
    ON_GPU_SCHEDULE,
    ON_REFERENCE,
    ON_REFERENCE_RULES, /* With primitives_only, as is the next. */
    ON_RULES,
    TARGET_COUNT
} test_target;

/* Loop over the targets below one of these. The reference's rules compile nothing. */
enum { SCHEDULE_COUNT = ON_REFERENCE, NATIVE_COUNT = ON_REFERENCE_RULES, CHEAP_COUNT = ON_RULES };

/* A handle that stays open until the program ends. The test fails if there is none. */
clarion_device *test_device(test_target target);
const char *test_target_name(test_target target);
bool test_device_has(test_target target, clarion_dtype dtype);

/* Check a case that the test has built, and end it. */
void assert_case(test_target target, verify_case *c);

/* Start such a case, for the op with this name. */
void begin_case(verify_case *c, test_target target, const char *op_name, clarion_dtype dtype,
                verify_layout arrangement, unsigned draw);

/* Tensors. Those that the harness makes last until the test ends. */

/* Take over a reference until then. NULL is allowed. */
clarion_tensor *keep(clarion_tensor *tensor);

/*
 * A tensor from a literal. Values are separated by spaces, and read by clarion_scalar_parse().
 *
 *   "f32 1 -0.0 inf nan"   rank 1             "f32[] 3"          rank 0
 *   "i8[2,2] 1 2 3 4"      with a shape       "f16[64,8] 5"      one value fills it
 *   "f32 4094*-inf 2 3"    a value repeated   "bf16 #3f81"       an element's bits
 *   "2.5"                  a host scalar      "none"             NULL
 */
clarion_tensor *tensor_of(clarion_device *device, const char *literal);

/* The same on the host, for a literal that has a dtype. */
host_tensor host_tensor_of(const char *literal);

/* Another view of the buffer behind `base`, with its shape and strides as in "3,2" and "1,3". */
clarion_tensor *view_of(clarion_tensor *base, const char *sizes, const char *strides,
                        int64_t offset);

/* Wait, and read the elements. */
host_tensor read_tensor(clarion_device *device, clarion_tensor *tensor);

/* The tensor has the literal's dtype, shape and values, within `ulps` of its own dtype. */
#define ASSERT_TENSOR(device, tensor, literal, ulps)                                               \
    assert_tensor_at(HERE, device, tensor, literal, ulps)

void assert_tensor_at(const char *where, clarion_device *device, clarion_tensor *tensor,
                      const char *literal, double ulps);

/* Calls. */

/* Parse a line without variables, in the syntax of verify/calls/spec.h. */
call_spec call_of(const char *line);

/* Start a case from a representative call. `fill` sets the inputs whose values are free. */
void begin_row_case(verify_case *c, const clarion_device *device, const call_row *row,
                    void (*fill)(verify_case *c, const host_tensor *t));

/* Run an op that is written with its attributes, as in "softmax axis=0". New outputs are kept. */
clarion_status run_op(clarion_device *device, const char *call, clarion_tensor *const *inputs,
                      size_t input_count, clarion_tensor **outputs, size_t output_count);

/* A row of a table-driven test. */
typedef struct example {
    const char *why;
    const char *call;      /* As for run_op(). */
    const char *inputs[8]; /* Literals. */
    const char *wanted;    /* The first output. NULL if the call is refused. */
    double ulps;
    clarion_status status; /* Of the call if it is refused, and otherwise of the next wait. */
} example;

/* Rows that succeed, that defer an error, and that are refused. The inputs come last. */
/* clang-format off */
#define ROW(why, call, wanted, ulps, ...) {why, call, {__VA_ARGS__}, wanted, ulps, CLARION_OK}
#define DEFERS(why, call, status, wanted, ...) {why, call, {__VA_ARGS__}, wanted, 0, status}
#define REFUSED(why, call, status, ...) {why, call, {__VA_ARGS__}, NULL, 0, status}
/* clang-format on */

/* A device that lacks one of the example's dtypes has nothing to check. */
void assert_example(test_target target, const example *e);

/* For the harness's own files. */
void harness_release_tensors(void);
void harness_settle_devices(void);
void harness_close_devices(void);
bool harness_literal_fits(test_target target, const char *literal);

#endif
