/*
 * The params struct that the general slot gets. No released op has gained an attribute, so this
 * compiles dispatch/params.c against an op that has.
 */
#include "dispatch/op_table.h"
#include "dispatch/params.h"
#include "harness/support.h"

typedef struct grown_params {
    size_t size;
    int64_t axis;
    double scale; /* This and the next came later. */
    clarion_int_list axes;
} grown_params;

static const op_def grown_op = {
    .attributes =
        ATTRIBUTES(ATTRIBUTE(grown_params, axis, INT, DEFAULT("-1")),
                   ATTRIBUTE(grown_params, scale, FLOAT, DEFAULT("0.5"), .is_appended = true),
                   ATTRIBUTE(grown_params, axes, INT_LIST, DEFAULT(""), .is_appended = true)),
};

const op_def *op_by_id(clarion_op id)
{
    (void)id;
    return &grown_op;
}

static const int64_t one = 1;

static const struct {
    grown_params params;
    size_t size;
} calls[] = {
    {{.axis = -1, .scale = 0.5}, offsetof(grown_params, scale)},
    {{.axis = 3, .scale = 0.5, .axes = {&one, 0}}, offsetof(grown_params, scale)},
    {{.axis = -1, .scale = 0}, offsetof(grown_params, axes)},
    {{.axis = -1, .scale = 0.5, .axes = {&one, 1}}, sizeof(grown_params)},
};

START_TEST(a_later_attribute_is_sent_only_if_it_is_not_at_its_default)
{
    any_params room;
    const grown_params *sent = params_shorten(&grown_op, &calls[_i].params, &room);
    ck_assert_uint_eq(sent->size, calls[_i].size);
    ck_assert_int_eq(sent->axis, calls[_i].params.axis);
    ck_assert(sent->scale == calls[_i].params.scale);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("shortest");
    ADD_TABLE_TEST(test_case_add(suite, "params"),
                   a_later_attribute_is_sent_only_if_it_is_not_at_its_default, calls);
    return suite;
}
