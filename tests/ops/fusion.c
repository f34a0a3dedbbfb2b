/* Expressions against their ops, run one by one. */
#include <inttypes.h>
#include <math.h>

#include "core/elementwise.h"
#include "harness/harness.h"

enum { INPUT_COUNT = 4, OP_COUNT = 14, OUTPUT_COUNT = 3, GREATEST = 64 };

/* An expression, and each of its values as the reference computes it alone. */
typedef struct twins {
    verify_case c; /* For its random numbers, and the inputs on the host. */
    clarion_expression *expression;
    clarion_value values[INPUT_COUNT + OP_COUNT];
    clarion_tensor *tensors[INPUT_COUNT + OP_COUNT];
    size_t count;
    clarion_message text; /* For a failure's message. */
} twins;

static void append(twins *t, clarion_value value, clarion_tensor *tensor)
{
    t->values[t->count] = value;
    t->tensors[t->count++] = tensor;
}

static clarion_tensor *upload(const host_tensor *host, test_target target)
{
    clarion_tensor *tensor = NULL;
    ASSERT_OK(host_upload(host, test_device(target), &tensor));
    return keep(tensor);
}

/* The first input has the full shape, the last is a host scalar, and the others broadcast. */
static void add_inputs(twins *t)
{
    static const char *const names[INPUT_COUNT] = {"v0", "v1", "v2", "v3"};
    shape full = draw_filled_shape(&t->c, 1, 4, 600);
    for (size_t i = 0; i + 1 < INPUT_COUNT; i++) {
        shape s = i == 0 ? full : draw_broadcast_shape(&t->c, &full);
        clarion_dtype dtype = draw_dtype(&t->c, DTYPES_NOT_COMPLEX);
        fill_uniform(&t->c, case_add_input(&t->c, CLARION_I32, &s), dtype == CLARION_U8 ? 0 : -4,
                     4);
        t->c.inputs[i] = case_convert(&t->c, &t->c.inputs[i], dtype);
        message_append(&t->text, "v%zu: %s%s; ", i, dtype_name(dtype), format_shape(&s).text);
    }
    case_add_scalar(&t->c, random_one_in(&t->c.random, 2) ? clarion_scalar_int(2)
                                                          : clarion_scalar_float(3));
    for (size_t i = 0; i < INPUT_COUNT; i++) {
        clarion_value value;
        ASSERT_OK(clarion_expression_add_input(t->expression, names[i], &value));
        append(t, value, upload(&t->c.inputs[i], ON_REFERENCE));
    }
}

/* Small whole numbers are exact in every dtype, so fusing cannot change them by a single bit. */
static bool is_small_and_whole(clarion_tensor *tensor)
{
    if (clarion_device_sync(test_device(ON_REFERENCE)) != CLARION_OK)
        return false;
    host_tensor host = read_tensor(test_device(ON_REFERENCE), tensor);
    for (int64_t i = 0; i < host.count; i++)
        if (!(fabs(host_real(&host, i)) <= GREATEST) || fmod(host_real(&host, i), 1) != 0)
            return false;
    return true;
}

/* Not the host scalar, which alone would have no dtype to take. Later values are likelier. */
static size_t draw_tensor_operand(twins *t)
{
    int64_t last = (int64_t)t->count - 1;
    int64_t at =
        max_i64(random_between(&t->c.random, 0, last), random_between(&t->c.random, 0, last));
    return at == INPUT_COUNT - 1 ? 0 : (size_t)at;
}

static void try_cast(twins *t)
{
    size_t at = draw_tensor_operand(t);
    clarion_dtype dtype = draw_dtype(&t->c, DTYPES_NOT_COMPLEX);
    clarion_tensor *result = NULL;
    ASSERT_OK(clarion_cast(test_device(ON_REFERENCE), t->tensors[at], dtype, &result));
    if (!is_small_and_whole(keep(result)))
        return;
    clarion_value value;
    ASSERT_OK(clarion_expression_add_cast(t->expression, t->values[at], dtype, &value));
    message_append(&t->text, "v%zu = cast(v%zu, %s); ", t->count, at, dtype_name(dtype));
    append(t, value, result);
}

/* An op that is refused for these dtypes is left out. */
static void try_op(twins *t)
{
    static const clarion_op ops[] = {
        CLARION_OP_ADD,          CLARION_OP_ADD,       CLARION_OP_SUBTRACT,    CLARION_OP_SUBTRACT,
        CLARION_OP_MULTIPLY,     CLARION_OP_MULTIPLY,  CLARION_OP_MAXIMUM,     CLARION_OP_MINIMUM,
        CLARION_OP_NEG,          CLARION_OP_ABS,       CLARION_OP_RELU,        CLARION_OP_REMAINDER,
        CLARION_OP_FLOOR_DIVIDE, CLARION_OP_LESS_THAN, CLARION_OP_NOT_EQUAL,   CLARION_OP_WHERE,
        CLARION_OP_WHERE,        CLARION_OP_WHERE,     CLARION_OP_BITWISE_XOR, CLARION_OP_SIGN,
    };
    const elementwise_row *row = elementwise_find(RANDOM_PICK(&t->c.random, ops));
    size_t at[MAX_NODE_OPERANDS] = {0};
    clarion_value operands[MAX_NODE_OPERANDS];
    clarion_tensor *inputs[MAX_NODE_OPERANDS];
    for (size_t k = 0; k < row->input_count; k++) {
        bool is_scalar = k > 0 && k + 1 == row->input_count && random_one_in(&t->c.random, 5);
        at[k] = is_scalar ? INPUT_COUNT - 1 : draw_tensor_operand(t);
        operands[k] = t->values[at[k]];
        inputs[k] = t->tensors[at[k]];
    }
    clarion_tensor *result = NULL;
    if (run_op(test_device(ON_REFERENCE), row->name, inputs, row->input_count, &result, 1) !=
            CLARION_OK ||
        !is_small_and_whole(result))
        return;

    clarion_value value;
    ASSERT_OK(
        clarion_expression_add_op(t->expression, row->op, operands, row->input_count, &value));
    message_append(&t->text, "v%zu = %s", t->count, row->name);
    for (size_t k = 0; k < row->input_count; k++)
        message_append(&t->text, "%sv%zu", k ? ", " : "(", at[k]);
    message_append(&t->text, "); ");
    append(t, value, result);
}

/* Close with a reduction of the last value that has the full shape. Return the op's own result. */
static clarion_tensor *add_reduction(twins *t)
{
    static const clarion_op ops[] = {CLARION_OP_REDUCE_SUM, CLARION_OP_REDUCE_SUM,
                                     CLARION_OP_REDUCE_MAX, CLARION_OP_REDUCE_ANY,
                                     CLARION_OP_ARGMIN};
    const shape *full = &t->c.inputs[0].shape;
    size_t at = t->count - 1;
    while (clarion_tensor_ndim(t->tensors[at]) != full->rank ||
           clarion_tensor_numel(t->tensors[at]) != shape_count(full))
        at--;
    clarion_op op = RANDOM_PICK(&t->c.random, ops);
    int64_t axis = draw_axis(&t->c, full->rank);
    ASSERT_OK(clarion_expression_add_reduction(t->expression, op, t->values[at], &axis, 1, false));

    clarion_message call;
    message_set(&call, "%s %s=%" PRId64, clarion_op_describe(op)->name,
                clarion_op_attribute(op, 0)->name, axis);
    message_append(&t->text, "%s of v%zu", call.text, at);
    clarion_tensor *result = NULL;
    ASSERT_OK(run_op(test_device(ON_REFERENCE), call.text, &t->tensors[at], 1, &result, 1));
    return result;
}

static void assert_same(test_target target, const twins *t, size_t output, clarion_tensor *fused,
                        clarion_tensor *alone)
{
    host_tensor got = read_tensor(test_device(target), fused);
    host_tensor wanted = read_tensor(test_device(ON_REFERENCE), alone);
    bool is_reduction = output == OUTPUT_COUNT;
    ck_assert_msg(got.dtype == wanted.dtype &&
                      shape_equal(&got.shape, is_reduction ? &wanted.shape : &t->c.inputs[0].shape),
                  "output %zu is %s%s: %s", output, dtype_name(got.dtype),
                  format_shape(&got.shape).text, t->text.text);
    for (int64_t i = 0; i < got.count; i++) {
        clarion_scalar value = host_get_broadcast(&wanted, &got.shape, i);
        verify_bound exact = {.any_zero = is_reduction};
        if (judge_element(host_get(&got, i), value, got.dtype, &exact, true) > 0)
            ck_abort_msg("on %s, element %" PRId64 " of output %zu is %s, wanted %s: %s",
                         test_target_name(target), i, output, format_scalar(host_get(&got, i)).text,
                         format_scalar(value).text, t->text.text);
    }
}

/* The outputs are the last values, from the last one back. */
static void assert_random_expression(test_target target, unsigned draw)
{
    twins t = {0};
    begin_case(&t.c, target, "add", CLARION_F32, LAYOUT_DENSE, draw);
    random_mix(&t.c.random, target);
    ASSERT_OK(clarion_expression_create(&t.expression));
    add_inputs(&t);
    while (t.count < COUNT_OF(t.values))
        (random_one_in(&t.c.random, 8) ? try_cast : try_op)(&t);

    clarion_tensor *wanted[OUTPUT_COUNT + 1];
    size_t count = 0;
    for (; count < OUTPUT_COUNT; count++) {
        ASSERT_OK(clarion_expression_add_output(t.expression, t.values[t.count - 1 - count]));
        wanted[count] = t.tensors[t.count - 1 - count];
    }
    if (draw % 2)
        wanted[count++] = add_reduction(&t);

    clarion_tensor *inputs[INPUT_COUNT];
    clarion_tensor *outputs[OUTPUT_COUNT + 1] = {NULL};
    for (size_t i = 0; i < INPUT_COUNT; i++)
        inputs[i] = upload(&t.c.inputs[i], target);
    assert_status_at(t.text.text,
                     clarion_expression_run(test_device(target), t.expression, inputs, INPUT_COUNT,
                                            outputs, count),
                     CLARION_OK, NULL);
    for (size_t i = 0; i < count; i++)
        assert_same(target, &t, i, keep(outputs[i]), wanted[i]);
    clarion_expression_release(t.expression);
    case_end(&t.c);
}

START_TEST(random_expressions)
{
    unsigned programs = test_is_wide() ? 60 : 6;
    for (unsigned draw = 0; draw < (_i < SCHEDULE_COUNT ? programs : 300); draw++)
        assert_random_expression(_i, draw);
}
END_TEST

/* Ops side by side in one program, each with its own inputs and held to its own bound. */
typedef struct bundle {
    test_target target;
    clarion_expression *expression;
    verify_case cases[MAX_EXPRESSION_OUTPUTS];
    size_t count;
    clarion_tensor *inputs[MAX_EXPRESSION_INPUTS];
    size_t input_count;
} bundle;

static void bundle_add(bundle *b, const clarion_op_info *op, clarion_dtype dtype)
{
    if (b->count == 0)
        ASSERT_OK(clarion_expression_create(&b->expression));
    /* The first draws of all ops have one shape. Attributes go back to their defaults. */
    verify_case *c = &b->cases[b->count++];
    begin_case(c, b->target, op->name, dtype, LAYOUT_DENSE, 0);
    family_find(op)->draw(c);
    c->attribute_count = 0;

    clarion_value operands[MAX_NODE_OPERANDS];
    clarion_value value;
    for (size_t k = 0; k < c->input_count; k++) {
        const char name[] = {(char)('a' + b->input_count), '\0'};
        ASSERT_OK(clarion_expression_add_input(b->expression, name, &operands[k]));
        b->inputs[b->input_count++] = upload(&c->inputs[k], b->target);
    }
    ASSERT_OK(clarion_expression_add_op(b->expression, op->id, operands, c->input_count, &value));
    ASSERT_OK(clarion_expression_add_output(b->expression, value));
}

static void bundle_check(bundle *b)
{
    clarion_device *device = test_device(b->target);
    clarion_tensor *outputs[MAX_EXPRESSION_OUTPUTS] = {NULL};
    ASSERT_OK(clarion_expression_run(device, b->expression, b->inputs, b->input_count, outputs,
                                     b->count));
    clarion_expression_release(b->expression);
    clarion_status deferred = clarion_device_sync(device);

    verifier v = {.reference = test_device(ON_REFERENCE)};
    clarion_status any_deferred = CLARION_OK;
    for (size_t i = 0; i < b->count; i++) {
        verify_case *c = &b->cases[i];
        clarion_message failure;
        case_results results;
        ck_assert_msg(case_run(c, v.reference, &results, &failure), "%s", failure.text);
        any_deferred = any_deferred ? any_deferred : results.deferred;
        results.outputs[0] = read_tensor(device, keep(outputs[i]));
        ck_assert_msg(verify_results_pass(&v, c, &results, &failure), "on %s, %s in %s: %s",
                      test_target_name(b->target), c->plan.op->name, dtype_name(c->plan.dtype),
                      failure.text);
        case_end(c);
    }
    ck_assert_int_eq(deferred, any_deferred);
    b->count = b->input_count = 0;
}

/* These fill the largest gaps that the property tests leave, at an eighth of the programs. */
static const struct {
    test_target target;
    clarion_dtype dtype;
} bundled[] = {
    {ON_GPU_SCHEDULE, CLARION_F32}, {ON_CPU_SCHEDULE, CLARION_F64},
    {ON_CPU_SCHEDULE, CLARION_I8},  {ON_GPU_SCHEDULE, CLARION_I64},
    {ON_CPU_SCHEDULE, CLARION_C64}, {ON_REFERENCE_RULES, CLARION_BF16},
};

START_TEST(every_op_fuses)
{
    static bundle b;
    b = (bundle){.target = bundled[_i].target};
    clarion_dtype dtype = bundled[_i].dtype;
    if (!test_device_has(b.target, dtype))
        return;
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++) {
        const elementwise_row *row = elementwise_find(op->id);
        if (!row || !dtype_in(dtype, row->dtypes))
            continue;
        if (b.count == MAX_EXPRESSION_OUTPUTS ||
            b.input_count + row->input_count > MAX_EXPRESSION_INPUTS)
            bundle_check(&b);
        bundle_add(&b, op, dtype);
    }
    bundle_check(&b);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fusion");
    tcase_add_loop_test(test_case_add(suite, "random"), random_expressions, 0, CHEAP_COUNT);
    ADD_TABLE_TEST(test_case_add(suite, "bundles"), every_op_fuses, bundled);
    return suite;
}
