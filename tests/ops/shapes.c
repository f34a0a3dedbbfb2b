/* Shape and creation ops: their definitions, their errors, and what is a view. */
#include "harness/harness.h"

#define SIX "i32[2,3] 1 2 3 4 5 6"
#define ROW_OF_FIVE "i32 0 1 2 3 4"
#define RANK_12 "i32[1,1,1,1,1,1,1,1,1,1,1,1] 7"
#define INT64_LEAST "-9223372036854775808"
#define INT64_MOST "9223372036854775807"

static const example results[] = {
    ROW("a size is inferred", "reshape shape=-1,2", "i32[3,2] 1 2 3 4 5 6", 0, SIX),
    ROW("to rank 0", "reshape shape=", "i32[] 7", 0, RANK_12),
    ROW("0 is inferred", "reshape shape=4,-1", "i32[4,0]", 0, "i32[0,3]"),
    ROW("the middle", "flatten start=1 stop=-2", "i32[2,6,1] 5", 0, "i32[2,2,3,1] 5"),
    ROW("rank 0", "flatten", "i32 7", 0, "i32[] 7"),
    ROW("all", "squeeze", "i32[2] 7", 0, "i32[1,2,1] 7"),
    ROW("other sizes and repeats", "squeeze axes=0,1,-3", "i32[2,1] 7", 0, "i32[1,2,1] 7"),
    ROW("rank 0", "squeeze axes=-1", "i32[] 7", 0, "i32[] 7"),
    ROW("one at a time", "unsqueeze axes=0,0", "i32[1,1,5] 7", 0, "i32[5] 7"),
    ROW("from the end", "unsqueeze axes=-1,1", "i32[5,1,1] 7", 0, "i32[5] 7"),
    ROW("-1 keeps", "expand shape=2,-1,2", "i32[2,2,2] 1 1 2 2 1 1 2 2", 0, "i32[2,1] 1 2"),
    ROW("1 to 0", "expand shape=0", "i32[0]", 0, "i32 1"),
    ROW("a cycle", "transpose perm=-1,0,1", "i32[3,1,2] 1 4 2 5 3 6", 0, "i32[1,2,3] 1 2 3 4 5 6"),
    ROW("rank 3", "reverse_axes", "i32[2,2,2] 0 4 2 6 1 5 3 7", 0, "i32[2,2,2] 0 1 2 3 4 5 6 7"),
    ROW("rank 3", "matrix_transpose", "i32[2,2,2] 0 2 1 3 4 6 5 7", 0,
        "i32[2,2,2] 0 1 2 3 4 5 6 7"),
    ROW("rank 0 is a row", "meshgrid", "i32[2,1,3] 1 1 1 2 2 2", 0, "i32 1 2", "i32[] 9",
        "i32 3 4 5"),
    ROW("[1::2]", "slice starts=1 ends=99 steps=2", "i32 1 3", 0, ROW_OF_FIVE),
    ROW("[::-1]", "slice starts=99 ends=-99 steps=-1", "i32 4 3 2 1 0", 0, ROW_OF_FIVE),
    ROW("[-2:0:-2]", "slice starts=-2 ends=0 steps=-2", "i32 3 1", 0, ROW_OF_FIVE),
    ROW("[4:-1:-1]", "slice starts=4 ends=-1 steps=-1", "i32[0]", 0, ROW_OF_FIVE),
    ROW("[3:2]", "slice starts=3 ends=2", "i32[0]", 0, ROW_OF_FIVE),
    ROW("extreme numbers", "slice starts=" INT64_MOST " ends=" INT64_LEAST " steps=" INT64_LEAST,
        "i32 4", 0, ROW_OF_FIVE),
    ROW("axes in any order", "slice axes=-1,0 starts=1,1 ends=3,2", "i32[1,2] 5 6", 0, SIX),
    ROW("windows", "as_strided shape=2,3 strides=1,-1 offset=2", "i32[2,3] 2 1 0 3 2 1", 0,
        ROW_OF_FIVE),
    ROW("by axes", "item indices=-1,0", "i32[] 4", 0, SIX),
    ROW("flat", "item indices=-2", "i32[] 5", 0, SIX),
    ROW("the only one", "item", "i32[] 7", 0, RANK_12),
    ROW("more repeats than axes", "tile repeats=2,2", "i32[2,4] 1 2 1 2 1 2 1 2", 0, "i32 1 2"),
    ROW("fewer", "tile repeats=2", "i32[2,6] 1 2 3 1 2 3 4 5 6 4 5 6", 0, SIX),
    ROW("none", "tile repeats=0,1", "i32[0,3]", 0, SIX),
    ROW("with an empty part", "concat axis=-1", "i32[2,4] 1 2 3 8 4 5 6 9", 0, SIX, "i32[2,0]",
        "i32[2,1] 8 9"),
    ROW("a last axis", "stack axis=-1", "i32[2,2] 1 3 2 4", 0, "i32 1 2", "i32 3 4"),
    ROW("rank 0", "stack", "i32 1 2", 0, "i32[] 1", "i32[] 2"),
    ROW("corners", "pad before=1,0 after=0,1 value=9", "i32[3,4] 9 9 9 9 1 2 3 9 4 5 6 9", 0, SIX),
    ROW("cropping", "pad before=-1,1 after=0,-2", "i32[1,2] 0 4", 0, SIX),
    ROW("nothing", "pad before=1 after=1 value=-2.9", "i32 -2 -2", 0, "i32[0]"),
    ROW("a NaN's payload", "clone", "f32 #7f800001 -0.0", 0, "f32 #7f800001 -0.0"),
    ROW("broadcast", "copy", "i32[2,3] 7 7 7 8 8 8", 0, SIX, "i32[2,1] 7 8"),
    ROW("a host scalar", "copy", "i32[2,3] -1", 0, SIX, "-1.5"),
    ROW("saturating", "full shape=2 value=1e30 dtype=i32", "i32[2] 2147483647", 0, NULL),
    ROW("no float between", "full shape= value=9007199254740993", "i64[] 9007199254740993", 0,
        NULL),
    ROW("x's dtype", "full_like value=2.5", "i32[2,3] 2", 0, SIX),
    ROW("downwards", "arange start=5 stop=-1 step=-2", "i64 5 3 1", 0, NULL),
    ROW("empty", "arange start=5 stop=5", "i64[0]", 0, NULL),
    ROW("a distance past i64", "arange start=" INT64_LEAST " stop=" INT64_MOST " step=" INT64_MOST,
        "i64 " INT64_LEAST " -1 9223372036854775806", 0, NULL),
    ROW("fractions", "arange stop=1.1 step=0.25", "f32 0 0.25 0.5 0.75 1", 0, NULL),
};

/* Each would cost a device one more program, for what its casts are tested on already. */
static const example conversions[] = {
    ROW("one rounding", "full shape=1 value=2049.0000001 dtype=f16", "f16 2050", 0, NULL),
    ROW("complex", "full shape=1 value=1+2j", "c64 1+2j", 0, NULL),
    ROW("another dtype", "full_like value=-0.0 dtype=bf16", "bf16[2,3] -0.0", 0, SIX),
    ROW("a cast", "copy", "u8 0 255", 0, "u8 9 9", "f32 -3 300"),
    ROW("a cast", "to dtype=bool", "bool 0 1", 0, "f32 -0.0 nan"),
    ROW("wrapping", "arange start=126 stop=129 dtype=i8", "i8 126 127 -128", 0, NULL),
    ROW("no error builds up", "arange start=-1000.1 stop=1 step=1000", "f32 -1000.1 -0.1", 0, NULL),
};

static const example refusals[] = {
    REFUSED("another count", "reshape shape=4,2", CLARION_ERR_SHAPE, SIX),
    REFUSED("no divisor", "reshape shape=4,-1", CLARION_ERR_SHAPE, SIX),
    REFUSED("two to infer", "reshape shape=-1,-1", CLARION_ERR_SHAPE, SIX),
    REFUSED("two negatives", "reshape shape=-2,-3", CLARION_ERR_SHAPE, SIX),
    REFUSED("ambiguous", "reshape shape=0,-1", CLARION_ERR_SHAPE, "i32[0]"),
    REFUSED("a product that wraps to 0", "reshape shape=4294967296,4294967296", CLARION_ERR_SHAPE,
            "i32[0]"),
    REFUSED("rank 13", "reshape shape=1,1,1,1,1,1,1,1,1,1,1,1,1", CLARION_ERR_SHAPE, RANK_12),
    REFUSED("out of order", "flatten start=-1 stop=0", CLARION_ERR_AXIS, SIX),
    REFUSED("no wrapping", "squeeze axes=2", CLARION_ERR_AXIS, SIX),
    REFUSED("past the rank so far", "unsqueeze axes=3,0", CLARION_ERR_AXIS, SIX),
    REFUSED("rank 13", "unsqueeze axes=0", CLARION_ERR_SHAPE, RANK_12),
    REFUSED("no tiling", "expand shape=4,3", CLARION_ERR_SHAPE, SIX),
    REFUSED("-1 in a new axis", "expand shape=-1,2,3", CLARION_ERR_SHAPE, SIX),
    REFUSED("a lower rank", "expand shape=3", CLARION_ERR_SHAPE, "i32[1,3] 0"),
    REFUSED("too many", "expand shape=4294967296,4294967296", CLARION_ERR_SHAPE, "i32 1"),
    REFUSED("a repeat", "transpose perm=1,-1", CLARION_ERR_AXIS, SIX),
    REFUSED("too short", "transpose perm=0", CLARION_ERR_AXIS, SIX),
    REFUSED("rank 1", "matrix_transpose", CLARION_ERR_SHAPE, ROW_OF_FIVE),
    REFUSED("rank 2", "meshgrid", CLARION_ERR_SHAPE, SIX),
    REFUSED("two dtypes", "meshgrid", CLARION_ERR_DTYPE, "i32 1", "f32 1"),
    REFUSED("a step of 0", "slice starts=0 ends=1 steps=0", CLARION_ERR_VALUE, SIX),
    REFUSED("unequal lists", "slice starts=0,0 ends=1", CLARION_ERR_VALUE, SIX),
    REFUSED("an axis twice", "slice axes=1,-1 starts=0,0 ends=1,1", CLARION_ERR_AXIS, SIX),
    REFUSED("rank 0", "slice starts=0 ends=1", CLARION_ERR_AXIS, "i32[] 1"),
    REFUSED("past the end", "as_strided shape=3 strides=3", CLARION_ERR_SHAPE, SIX),
    REFUSED("before the start", "as_strided shape=2 strides=-1", CLARION_ERR_SHAPE, SIX),
    REFUSED("a reach that wraps", "as_strided shape=5 strides=4611686018427387904",
            CLARION_ERR_SHAPE, SIX),
    REFUSED("a stride short", "as_strided shape=1,1 strides=1", CLARION_ERR_SHAPE, SIX),
    REFUSED("which one", "item", CLARION_ERR_SHAPE, SIX),
    REFUSED("too many", "item indices=0,0,0", CLARION_ERR_SHAPE, SIX),
    REFUSED("past an axis", "item indices=0,3", CLARION_ERR_INDEX, SIX),
    REFUSED("past all", "item indices=-7", CLARION_ERR_INDEX, SIX),
    REFUSED("empty", "item indices=0", CLARION_ERR_INDEX, "i32[0]"),
    REFUSED("negative", "tile repeats=-1", CLARION_ERR_SHAPE, "i32[0]"),
    REFUSED("a size that wraps", "tile repeats=" INT64_MOST, CLARION_ERR_SHAPE, SIX),
    REFUSED("off the axis", "concat", CLARION_ERR_SHAPE, SIX, "i32[2,2] 0"),
    REFUSED("two ranks", "concat axis=1", CLARION_ERR_SHAPE, SIX, "i32[2] 0"),
    REFUSED("rank 0", "concat", CLARION_ERR_SHAPE, "i32[] 1"),
    REFUSED("two dtypes", "concat", CLARION_ERR_DTYPE, "i32 1", "f32 1"),
    REFUSED("too long", "concat axis=1", CLARION_ERR_SHAPE, "i32[0,72057594037927936]", "i32[0,1]"),
    REFUSED("two shapes", "stack", CLARION_ERR_SHAPE, "i32 1", "i32 1 2"),
    REFUSED("past the new rank", "stack axis=2", CLARION_ERR_AXIS, "i32 1"),
    REFUSED("rank 13", "stack", CLARION_ERR_SHAPE, RANK_12),
    REFUSED("a count short", "pad before=1 after=1", CLARION_ERR_SHAPE, SIX),
    REFUSED("cropping too much", "pad before=-3 after=-3", CLARION_ERR_SHAPE, ROW_OF_FIVE),
    REFUSED("a sum that wraps", "pad before=" INT64_LEAST " after=" INT64_LEAST, CLARION_ERR_SHAPE,
            ROW_OF_FIVE),
    REFUSED("a sum that wraps", "pad before=" INT64_MOST " after=" INT64_MOST, CLARION_ERR_SHAPE,
            ROW_OF_FIVE),
    REFUSED("dst does not broadcast", "copy", CLARION_ERR_SHAPE, "i32 1 2 3", SIX),
    REFUSED("into a scalar", "copy", CLARION_ERR_VALUE, "1", "2"),
    REFUSED("negative", "full shape=-1 value=0", CLARION_ERR_SHAPE, NULL),
    REFUSED("a step of 0", "arange stop=1 step=0", CLARION_ERR_VALUE, NULL),
    REFUSED("the wrong way", "arange stop=-1", CLARION_ERR_VALUE, NULL),
    REFUSED("endless", "arange stop=inf", CLARION_ERR_VALUE, NULL),
    REFUSED("too many", "arange start=" INT64_LEAST " stop=" INT64_MOST, CLARION_ERR_SHAPE, NULL),
    REFUSED("too many", "arange stop=1e300 step=1e-300", CLARION_ERR_SHAPE, NULL),
    REFUSED("bool", "arange stop=2 dtype=bool", CLARION_ERR_DTYPE, NULL),
};

START_TEST(result)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &results[_i]);
}
END_TEST

START_TEST(conversion)
{
    assert_example(ON_REFERENCE, &conversions[_i]);
    assert_example(ON_REFERENCE_RULES, &conversions[_i]);
}
END_TEST

START_TEST(refusal)
{
    assert_example(ON_REFERENCE, &refusals[_i]);
}
END_TEST

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

/* Replace `*x` by a typed call's result `y`, which must be a view of it. */
#define STEP_TO_VIEW(x, call)                                                                      \
    do {                                                                                           \
        clarion_tensor *y = NULL;                                                                  \
        ASSERT_OK(call);                                                                           \
        ck_assert(clarion_tensor_shares_buffer(keep(y), (x)));                                     \
        (x) = y;                                                                                   \
    } while (0)

START_TEST(views_share_their_buffer)
{
    clarion_device *d = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(d, "i32 0 1 2 3 4 5 6 7 8 9 10 11 12");
    STEP_TO_VIEW(x, clarion_as_strided(d, x, LIST(12), LIST(1), 1, 1, &y));
    STEP_TO_VIEW(x, clarion_reshape(d, x, LIST(2, 2, 3), 3, &y));
    STEP_TO_VIEW(x, clarion_flatten(d, x, 0, 1, &y));
    STEP_TO_VIEW(x, clarion_slice(d, x, NULL, LIST(-1), LIST(INT64_MIN), LIST(-2), 1, &y));
    ASSERT_TENSOR(d, x, "i32[2,3] 10 11 12 4 5 6", 0);
    STEP_TO_VIEW(x, clarion_unsqueeze(d, x, LIST(0), 1, &y));
    STEP_TO_VIEW(x, clarion_transpose(d, x, LIST(1, 0, 2), 3, &y));
    STEP_TO_VIEW(x, clarion_squeeze(d, x, NULL, 0, &y));
    STEP_TO_VIEW(x, clarion_reverse_axes(d, x, &y));
    STEP_TO_VIEW(x, clarion_expand_as(d, x, tensor_of(d, "f32[2,3,2] 0"), &y));
    STEP_TO_VIEW(x, clarion_matrix_transpose(d, x, &y));
    STEP_TO_VIEW(x, clarion_to(d, x, CLARION_I32, true, false, &y));
    ASSERT_TENSOR(d, x, "i32[2,2,3] 10 11 12 4 5 6 10 11 12 4 5 6", 0);

    clarion_scalar value;
    ASSERT_OK(clarion_item(d, x, LIST(10), 1, &value));
    ck_assert_int_eq(value.integer, 5);

    clarion_tensor *rows[] = {tensor_of(d, "i32 1 2"), tensor_of(d, "i32 3 4 5")};
    clarion_tensor *grids[] = {NULL, NULL};
    ASSERT_OK(clarion_meshgrid(d, rows, 2, grids));
    ck_assert(clarion_tensor_shares_buffer(keep(grids[0]), rows[0]));
    ASSERT_TENSOR(d, keep(grids[1]), "i32[2,3] 3 4 5 3 4 5", 0);
}
END_TEST

START_TEST(a_view_survives_an_output_on_its_base)
{
    clarion_device *d = test_device(ON_REFERENCE);
    clarion_tensor *memory = tensor_of(d, "i32 3 4 0 0");
    clarion_tensor *rows[] = {tensor_of(d, "i32 1 2"), view_of(memory, "2", "1", 0)};
    clarion_tensor *grids[] = {view_of(memory, "2,2", "2,1", 0), NULL};
    ASSERT_OK(clarion_meshgrid(d, rows, 2, grids));
    ASSERT_TENSOR(d, grids[0], "i32[2,2] 1 1 2 2", 0);
    ASSERT_TENSOR(d, keep(grids[1]), "i32[2,2] 3 4 3 4", 0);
}
END_TEST

/* A typed call gives, as `y`, a tensor that is no view of x. */
#define ASSERT_NEW(x, call, literal)                                                               \
    do {                                                                                           \
        clarion_tensor *y = NULL;                                                                  \
        ASSERT_OK(call);                                                                           \
        ck_assert(!clarion_tensor_shares_buffer(keep(y), (x)));                                    \
        ASSERT_TENSOR(clarion_tensor_device(y), y, literal, 0);                                    \
    } while (0)

START_TEST(copies_have_their_own)
{
    clarion_device *d = test_device(ON_REFERENCE);
    clarion_tensor *x = view_of(tensor_of(d, "i32 1 3 2 4"), "2,2", "1,2", 0);
    clarion_tensor *both[] = {x, x};
    clarion_scalar one = clarion_scalar_int(1);
    clarion_scalar three = clarion_scalar_int(3);
    ASSERT_NEW(x, clarion_reshape(d, x, LIST(4), 1, &y), "i32 1 2 3 4");
    ASSERT_NEW(x, clarion_clone(d, x, &y), "i32[2,2] 1 2 3 4");
    ASSERT_NEW(x, clarion_to(d, x, CLARION_DTYPE_NONE, true, true, &y), "i32[2,2] 1 2 3 4");
    ASSERT_NEW(x, clarion_tile(d, x, LIST(2), 1, &y), "i32[2,4] 1 2 1 2 3 4 3 4");
    ASSERT_NEW(x, clarion_concat(d, both, 2, 0, &y), "i32[4,2] 1 2 3 4 1 2 3 4");
    ASSERT_NEW(x, clarion_stack(d, both, 2, 2, &y), "i32[2,2,2] 1 1 2 2 3 3 4 4");
    ASSERT_NEW(x, clarion_pad(d, x, LIST(0, 1), LIST(-1, 0), 2, three, &y), "i32[1,3] 3 1 2");
    ASSERT_NEW(x, clarion_full_like(d, x, three, CLARION_DTYPE_NONE, &y), "i32[2,2] 3");
    ASSERT_NEW(x, clarion_arange(d, one, three, one, CLARION_F16, &y), "f16 1 2");
    ASSERT_NEW(x, clarion_new_full(NULL, x, LIST(2), 1, three, CLARION_U8, &y), "u8 3 3");
    ASSERT_NEW(x, clarion_new_ones(NULL, x, LIST(2), 1, CLARION_DTYPE_NONE, &y), "i32 1 1");
    ASSERT_NEW(x, clarion_new_zeros(d, x, NULL, 0, CLARION_DTYPE_NONE, &y), "i32[] 0");
    ASSERT_NEW(x, clarion_new_empty(NULL, x, LIST(0, 3), 2, CLARION_DTYPE_NONE, &y), "i32[0,3]");
}
END_TEST

START_TEST(a_copy_reads_before_it_writes)
{
    clarion_device *d = test_device(_i);
    clarion_tensor *x = tensor_of(d, ROW_OF_FIVE);
    ASSERT_OK(clarion_copy(d, view_of(x, "4", "1", 1), view_of(x, "4", "1", 0)));
    ASSERT_TENSOR(d, x, "i32 0 0 1 2 3", 0);
    ASSERT_OK(clarion_copy(d, x, view_of(x, "5", "-1", 4)));
    ASSERT_TENSOR(d, x, "i32 3 2 1 0 0", 0);
    ASSERT_FAILS(clarion_copy(d, view_of(x, "5", "0", 0), x), CLARION_ERR_VALUE, "overlap");
}
END_TEST

/* Splitting every axis in two would pass the highest rank. */
START_TEST(tiling_at_the_highest_rank)
{
    clarion_device *d = test_device(ON_REFERENCE);
    clarion_tensor *x = NULL;
    clarion_tensor *tiled = NULL;
    ASSERT_OK(run_op(d, "arange stop=4096", NULL, 0, &x, 1));
    STEP_TO_VIEW(x, clarion_reshape(d, x, LIST(2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2), 12, &y));
    ASSERT_OK(run_op(d, "tile repeats=3,2", &x, 1, &tiled, 1));
    host_tensor got = read_tensor(d, tiled);
    ck_assert_int_eq(got.count, 24576);
    for (int64_t i = 0; i < got.count; i++)
        if (host_get(&got, i).integer != i / 24 * 4 + i / 4 % 2 * 2 + i % 2)
            ck_abort_msg("element %d is wrong", (int)i);
}
END_TEST

/* Whole tiles, both kinds of edge, several blocks and a batch, for each size of element. */
START_TEST(transposed_copy)
{
    static const clarion_dtype dtypes[] = {CLARION_U8,  CLARION_F16, CLARION_F32,
                                           CLARION_I64, CLARION_C64, CLARION_C128};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (!test_device_has(_i, dtypes[i]))
            continue;
        verify_case c;
        begin_case(&c, _i, "matrix_transpose", dtypes[i], LAYOUT_DENSE, 0);
        fill_anything(&c, case_add_input(&c, dtypes[i], &(shape){3, {2, 71, 1045}}));
        assert_case(_i, &c);
    }
}
END_TEST

START_TEST(to_moves_between_backends)
{
    clarion_device *from = test_device(_i & 1 ? ON_REFERENCE : ON_CPU_SCHEDULE);
    clarion_device *to = test_device(_i & 1 ? ON_CPU_SCHEDULE : ON_REFERENCE);
    bool blocking = _i & 2;
    clarion_tensor *x = tensor_of(from, "f32 9 1.5 2.5 3.5 4.5");
    clarion_tensor *tail = view_of(x, "2", "1", 3);
    clarion_tensor *backwards = view_of(x, "2", "-2", 3);
    ASSERT_NEW(x, clarion_to(to, tail, CLARION_DTYPE_NONE, blocking, false, &y), "f32 3.5 4.5");
    ASSERT_NEW(x, clarion_to(to, backwards, CLARION_F32, blocking, false, &y), "f32 3.5 1.5");
    ASSERT_NEW(x, clarion_to_like(tail, tensor_of(to, "i32 0"), &y), "i32 3 4");
    ASSERT_NEW(x, clarion_to_like(tensor_of(from, "f32[0]"), tensor_of(to, "i32 0"), &y), "i32[0]");

    clarion_tensor *whole = tensor_of(to, "f32 0 0 0");
    clarion_tensor *ends = view_of(whole, "2", "2", 0);
    ASSERT_OK(clarion_to(to, tail, CLARION_DTYPE_NONE, blocking, false, &ends));
    ASSERT_TENSOR(to, whole, "f32 3.5 0 4.5", 0);
    ASSERT_FAILS(clarion_clone(to, tail, &ends), CLARION_ERR_VALUE, "move it with `to`");
    ASSERT_FAILS(clarion_to(NULL, tail, CLARION_F32, true, false, &ends), CLARION_ERR_VALUE,
                 "device");
}
END_TEST

START_TEST(a_move_leaves_deferred_errors_to_their_handle)
{
    clarion_device *from = test_device(ON_CPU_SCHEDULE);
    clarion_device *to = test_device(ON_REFERENCE);
    clarion_tensor *x = NULL;
    ASSERT_OK(
        clarion_index_select(from, tensor_of(from, "f32 7"), tensor_of(from, "i64 0 1"), 0, &x));
    ASSERT_NEW(x, clarion_to(to, keep(x), CLARION_DTYPE_NONE, true, false, &y), "f32 7 0");
    ASSERT_FAILS(clarion_device_sync(from), CLARION_ERR_INDEX, "index_select");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("shapes");
    TCase *tables = test_case_add(suite, "tables");
    ADD_TABLE_TEST(tables, result, results);
    ADD_TABLE_TEST(tables, conversion, conversions);
    ADD_TABLE_TEST(tables, refusal, refusals);

    TCase *calls = test_case_add(suite, "calls");
    tcase_add_test(calls, views_share_their_buffer);
    tcase_add_test(calls, copies_have_their_own);
    tcase_add_test(calls, a_view_survives_an_output_on_its_base);
    tcase_add_loop_test(calls, a_copy_reads_before_it_writes, 0, NATIVE_COUNT);
    tcase_add_test(calls, tiling_at_the_highest_rank);
    tcase_add_loop_test(calls, transposed_copy, 0, SCHEDULE_COUNT);
    tcase_add_loop_test(calls, to_moves_between_backends, 0, 4);
    tcase_add_test(calls, a_move_leaves_deferred_errors_to_their_handle);
    return suite;
}
