/*
 * An op must never be verified against itself. The program links libclarion's objects, so that it
 * can watch a handle's slots, and give an op a wrong rule on every device.
 */
#include <stdlib.h>
#include <string.h>

#include "core/elementwise.h"
#include "core/op_list.h"
#include "core/options.h"
#include "dispatch/op_table.h"
#include "expression/rule.h"
#include "harness/harness.h"

static bool has_empty_input(const verify_case *c)
{
    for (size_t i = 0; i < c->input_count; i++)
        if (host_is_present(&c->inputs[i]) && c->inputs[i].count == 0)
            return true;
    return false;
}

/* Call `check` with each form of the op that the wide sweep takes. */
static void for_each_plan(const clarion_op_info *op, void (*check)(const verify_plan *plan))
{
    const verify_family *family = family_find(op);
    for (int dtype = DTYPE_FIRST; dtype <= DTYPE_LAST; dtype++) {
        for (unsigned variant = 0; variant == 0 || variant < family->variant_count; variant++) {
            verify_plan plan = {op, (clarion_dtype)dtype, variant, LAYOUT_DENSE};
            if (dtype_in(plan.dtype, op->dtypes) && family_depth(&plan, 0) <= VERIFY_WIDE)
                check(&plan);
        }
    }
}

static void draw_case(verify_case *c, const verify_plan *plan, unsigned draw)
{
    case_begin(c, test_device(ON_REFERENCE), plan, test_seed(), draw);
    family_find(plan->op)->draw(c);
}

/* The reference's answer comes from its own code for the op, and not from a rule. */

static struct {
    clarion_device *reference;
    op_slots real;
    clarion_op op;
    unsigned own_calls;
    const char *other_slot; /* The last slot that ran anything else. */
} spy;

/* libclarion may cast or copy the operands of a released slot, but not those of the general one. */
static void record(const char *slot, clarion_op op)
{
    if (op == spy.op)
        spy.own_calls++;
    else if (op != CLARION_OP_CAST || op_route_of(spy.op) == ROUTE_GENERAL)
        spy.other_slot = slot;
}

/* The one op of an expression, apart from casts. With none it is a cast, and with more 0. */
static clarion_op op_of(const clarion_expression_args *args)
{
    clarion_op op = CLARION_OP_CAST;
    for (size_t i = 0; i < args->node_count; i++)
        if (!node_is_leaf(&args->nodes[i]) && args->nodes[i].op != CLARION_OP_CAST)
            op = op == CLARION_OP_CAST ? args->nodes[i].op : 0;
    return op;
}

static clarion_op if_routed(op_route route)
{
    return op_route_of(spy.op) == route ? spy.op : 0;
}

/* Each slot, its arguments, and the op that a call to it computes. */
#define SLOTS(X)                                                                                   \
    X(activation, elementwise, activation, args->op)                                               \
    X(activation, softmax, softmax, args->op)                                                      \
    X(norm, normalize, norm, args->op)                                                             \
    X(norm, step, step, args->op)                                                                  \
    X(math, copy, copy, CLARION_OP_CAST)                                                           \
    X(math, evaluate, expression, op_of(args))                                                     \
    X(math, reduce, reduce, op_of(args->expression) == CLARION_OP_CAST ? args->op : 0)             \
    X(math, gather, gather, 0)                                                                     \
    X(math, scatter_add, scatter_add, 0)                                                           \
    X(math, scan, scan, args->op)                                                                  \
    X(math, arange, arange, 0)                                                                     \
    X(math, random, random, args->op)                                                              \
    X(math, dropout, dropout, if_routed(ROUTE_DROPOUT))                                            \
    X(math, matmul, matmul, if_routed(ROUTE_MATMUL))                                               \
    X(math, conv2d, conv2d, if_routed(ROUTE_CONV2D))                                               \
    X(math, pool2d, pool2d, args->op)                                                              \
    X(math, general, op, args->op)

#define DEFINE_SPY(table, slot, kind, op)                                                          \
    static clarion_status spy_on_##slot(clarion_queue *queue, const clarion_##kind##_args *args,   \
                                        clarion_message *error)                                    \
    {                                                                                              \
        record(#slot, op);                                                                         \
        return spy.real.table.slot(queue, args, error);                                            \
    }
SLOTS(DEFINE_SPY)

static void start_spying(void)
{
    ASSERT_OK(verify_open_reference(&spy.reference));
    spy.real = spy.reference->slots;
#define INSTALL_SPY(table, slot, ...) spy.reference->slots.table.slot = spy_on_##slot;
    SLOTS(INSTALL_SPY)
}

static void stop_spying(void)
{
    clarion_device_release(spy.reference);
}

static void assert_nothing_else_runs(const verify_plan *plan)
{
    verifier v = {.device = test_device(ON_REFERENCE), .reference = spy.reference};
    for (unsigned draw = 1; draw <= 2; draw++) {
        verify_case c;
        clarion_message failure;
        draw_case(&c, plan, draw);
        /* The released slots take no empty view. Tables of special values cover those calls. */
        bool is_skipped = has_empty_input(&c) && op_route_of(spy.op) != ROUTE_GENERAL;
        bool passed = is_skipped || verify_case_passes(&v, &c, &failure);
        case_end(&c);
        ck_assert_msg(passed, "%s", failure.text);
        ck_assert_msg(!spy.other_slot, "%s in %s, variant %u: the reference also ran the slot %s",
                      plan->op->name, dtype_name(plan->dtype), plan->variant, spy.other_slot);
    }
}

START_TEST(reference_runs_the_op_and_nothing_else)
{
    const clarion_op_info *op = clarion_op_at((size_t)_i);
    spy.op = op->id;
    spy.own_calls = 0;
    spy.other_slot = NULL;
    for_each_plan(op, assert_nothing_else_runs);
    /* The verifier computes these itself. No slot sees a quantised weight before it is packed. */
    bool is_defined = op->id == CLARION_OP_ARANGE || op->id == CLARION_OP_QUANTIZED_LINEAR ||
                      op->id == CLARION_OP_QUANTIZED_EMBEDDING ||
                      op->id == CLARION_OP_INT8_LINEAR || op->id == CLARION_OP_INT8_CONV2D;
    ck_assert_msg(spy.own_calls > 0 || is_defined, "%s reached no slot", op->name);
}
END_TEST

/* Wrong rules and wrong views are caught, although both devices have them. */

static struct {
    const op_def *right; /* NULL while no op is wrong. */
    op_def wrong;
} mutant;

static clarion_status fill_with_ones(const op_call *call)
{
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            TRY(tensor_fill(call->device, call->outputs[i], clarion_scalar_int(1)));
    return CLARION_OK;
}

/* A view has the right shape, but shows its input's first element everywhere. */
static clarion_status plan_wrong_views(const op_call *call, op_result *results)
{
    TRY(mutant.right->plan(call, results));
    for (size_t i = 0; i < call->output_count; i++)
        if (results[i].kind == RESULT_VIEW)
            results[i].layout =
                (layout){results[i].layout.shape, .offset = results[i].base->layout.offset};
    return CLARION_OK;
}

/* The linker's --wrap sends calls by name through here. */
clarion_status real_op_by_name(const char *name, const op_def **op) __asm__("__real_op_by_name");
clarion_status wrap_op_by_name(const char *name, const op_def **op) __asm__("__wrap_op_by_name");

clarion_status wrap_op_by_name(const char *name, const op_def **op)
{
    TRY(real_op_by_name(name, op));
    if (*op == mutant.right)
        *op = &mutant.wrong;
    return CLARION_OK;
}

static void assert_caught(const verify_plan *plan)
{
    verifier v = {.device = test_device(ON_REFERENCE_RULES),
                  .reference = test_device(ON_REFERENCE)};
    clarion_message failure = {"every case passed"};
    bool passed = true;
    for (unsigned draw = 0; passed && draw < 64; draw++) {
        verify_case c;
        draw_case(&c, plan, draw);
        passed = verify_case_passes(&v, &c, &failure);
        case_end(&c);
    }
    ck_assert_msg(!passed && strstr(failure.text, ", wanted "), "a wrong %s in %s, variant %u: %s",
                  plan->op->name, dtype_name(plan->dtype), plan->variant, failure.text);
}

/* Any other op has its rule below its row, out of reach here, and relies on the first test. */
static bool has_rule_or_view_in_row(const op_list_row *row)
{
    return op_by_id(row->op)->rule || row->route == ROUTE_GENERAL;
}

START_TEST(wrong_rule_is_caught)
{
    mutant.right = op_by_id(op_list[_i].op);
    mutant.wrong = *mutant.right;
    mutant.wrong.plan = plan_wrong_views;
    mutant.wrong.rule = fill_with_ones;
    for_each_plan(&mutant.right->info, assert_caught);
}
END_TEST

static void restore_rules(void)
{
    mutant.right = NULL;
}

Suite *test_suite(void)
{
    /* There is no library here, beside which the plugins would be found. */
    clarion_message plugins;
    message_set(&plugins, "%s/plugins/.libs", environment_get("top_builddir"));
    setenv("CLARION_BACKEND_PATH", plugins.text, 1);

    Suite *suite = suite_create("independence");
    TCase *slots = test_case_add(suite, "slots");
    tcase_add_unchecked_fixture(slots, start_spying, stop_spying);
    for (int i = 0; clarion_op_at((size_t)i); i++)
        tcase_add_loop_test(slots, reference_runs_the_op_and_nothing_else, i, i + 1);

    TCase *mutants = test_case_add(suite, "mutants");
    tcase_add_unchecked_fixture(mutants, NULL, restore_rules);
    for (int i = 0; i < OP_LIST_COUNT; i++)
        if (has_rule_or_view_in_row(&op_list[i]))
            tcase_add_loop_test(mutants, wrong_rule_is_caught, i, i + 1);
    return suite;
}
