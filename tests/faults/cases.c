#include "faults/cases.h"

#include <stdio.h>
#include <string.h>

#define OP(name, call, ...)                                                                        \
    {                                                                                              \
        name, call, {__VA_ARGS__}, NULL, NULL                                                      \
    }
#define OP_WITH(option, name, call, ...)                                                           \
    {                                                                                              \
        name, call, {__VA_ARGS__}, option, NULL                                                    \
    }

/* The sizes are ragged, and fill several work-groups. */
static const fault_case ops[] = {
    OP("elementwise", "add", "f32[37,131]", "f32[131]"),
    OP("an activation", "gelu", "f32[4099]"),
    OP("a reduction of rows", "reduce_sum axes=1", "f32[19,1031]"),
    OP("a reduction in two passes", "reduce_sum", "f32[70001]"),
    OP("a reduction of columns", "argmax axis=0", "f32[301,67]"),
    OP("softmax", "softmax", "f32[13,517]"),
    OP("softmax in pieces", "softmax", "f32[20001]"),
    OP("softmax of columns", "log_softmax axis=0", "f32[70,45]"),
    OP("a norm of rows", "layer_norm", "f32[13,517]", "f32[517]", "f32[517]"),
    OP("a norm of long rows", "instance_norm", "f32[1,2,190,191]"),
    OP("a norm of columns", "group_norm groups=3 layout=NHWC", "f32[2,31,29,24]"),
    OP("an assembly", "concat axis=1", "f32[9,70]", "f32[9,33]"),
    OP("a gather", "index_select", "f32[7,131]", "i64[45]"),
    OP("a scatter", "index_add", "f32[7,131]", "i64[45]", "f32[45,131]"),
    OP("a running sum", "cumsum axis=0", "f32[40001]"),
    OP("running sums of columns", "cumsum axis=0", "f32[71,19]"),
    OP("a range", "arange stop=3001 dtype=i32", NULL),
    OP("random numbers", "uniform shape=3001 seed=7", NULL),
    OP("a product", "matmul", "f32[70,45]", "f32[45,67]"),
    OP("a row's product", "matmul", "f32[1,301]", "f32[301,77]"),
    OP("a complex product", "matmul", "c64[9,11]", "c64[11,13]"),
    OP("a convolution", "conv2d padding=1,1,1,1", "f32[1,5,13,14]", "f32[9,5,3,3]", "f32[9]"),
    OP("pooling", "max_pool2d kernel=3,3", "f32[2,3,29,31]"),
    OP("a rule", "add_n", "f32[300]", "f32[300]", "f32[300]"),
    OP_WITH("primitives_only=true", "an expression node by node", "softmax", "f32[5,37]"),
#ifdef HAVE_CLBLAST
    OP_WITH("gemm=clblast", "CLBlast's product", "matmul", "f32[70,45]", "f32[45,67]"),
    OP_WITH("gemm=clblast", "CLBlast's batch", "matmul", "f32[3,9,11]", "f32[3,11,13]"),
#endif
};

int fault_case_count(void)
{
    return (int)COUNT_OF(ops) + api_case_count;
}

const fault_case *fault_case_at(int index)
{
    if (index >= fault_case_count())
        return NULL;
    return index < (int)COUNT_OF(ops) ? &ops[index] : &api_cases[index - (int)COUNT_OF(ops)];
}

/* The math mode is fixed, so that results repeat even if its probe would have failed. */
clarion_status fault_case_open(const fault_case *s, int index, clarion_device **device)
{
    const char *schedule = index == ON_CPU_SCHEDULE ? "schedule=cpu" : "schedule=gpu";
    return clarion_device_open(NULL, OPTIONS(schedule, "math=builtin", "gemm=own", s->option),
                               device);
}

static void add_input(verify_case *c, const char *outline)
{
    enum { LEAST_INDEXED_SIZE = 7 };
    short_text literal;
    snprintf(literal.text, sizeof literal.text, "%s 0", outline);
    host_tensor like = host_tensor_of(literal.text);
    const host_tensor *t = case_add_input(c, like.dtype, &like.shape);
    for (int64_t i = 0; i < t->count; i++) {
        int64_t real = random_between(&c->random, 0, LEAST_INDEXED_SIZE - 1);
        int64_t imag = random_between(&c->random, -3, 3);
        host_set(t, i,
                 t->dtype == CLARION_I64 ? clarion_scalar_int(real)
                                         : clarion_scalar_complex((double)real - 3, (double)imag));
    }
}

static void set_attribute(verify_case *c, const char *word)
{
    size_t length = strcspn(word, "=");
    const clarion_parameter_info *attribute;
    for (size_t i = 0; (attribute = clarion_op_attribute(c->plan.op->id, i)); i++)
        if (strlen(attribute->name) == length && strncmp(attribute->name, word, length) == 0)
            break;
    if (!attribute)
        ck_abort_msg("%s has no attribute for '%s'", c->plan.op->name, word);
    else
        case_set_text(c, attribute->name, word + length + 1);
}

static void build_case(verify_case *c, const fault_case *s, const clarion_device *device)
{
    clarion_message words;
    char *rest;
    message_set(&words, "%s", s->call);
    verify_plan plan = {.dtype = CLARION_F32};
    ASSERT_OK(clarion_op_find(strtok_r(words.text, " ", &rest), &plan.op));
    case_begin(c, device, &plan, test_seed(), 0);
    for (const char *word; (word = strtok_r(NULL, " ", &rest));)
        set_attribute(c, word);
    for (size_t i = 0; i < COUNT_OF(s->inputs) && s->inputs[i]; i++)
        add_input(c, s->inputs[i]);
}

void baseline_record(baseline *r, const fault_case *s, clarion_device *device)
{
    *r = (baseline){.source = s};
    clarion_message failure = {"its results are wrong"};
    if (s->api) {
        ck_assert_msg(baseline_repeat(r, device, &failure) == WAS_RIGHT, "%s: %s", s->name,
                      failure.text);
        return;
    }
    build_case(&r->c, s, device);
    verifier v = {.device = device, .reference = test_device(ON_REFERENCE)};
    bool passed = case_run(&r->c, device, &r->wanted, &failure) &&
                  verify_results_pass(&v, &r->c, &r->wanted, &failure);
    ck_assert_msg(passed, "%s: %s", s->name, failure.text);
}

void baseline_end(baseline *r)
{
    case_end(&r->c);
}

static bool results_repeat(const case_results *got, const case_results *wanted)
{
    for (size_t i = 0; i < MAX_CASE_OUTPUTS; i++) {
        const host_tensor *a = &got->outputs[i], *b = &wanted->outputs[i];
        if (a->count != b->count || (a->count && memcmp(a->data, b->data, host_bytes(a)) != 0))
            return false;
    }
    return got->deferred == wanted->deferred;
}

static outcome run_op_case(const baseline *r, clarion_device *device, clarion_message *failure)
{
    verify_case c = r->c;
    c.allocations = NULL;
    case_results got;
    outcome result = HAS_FAILED;
    if (case_run(&c, device, &got, failure))
        result = results_repeat(&got, &r->wanted) ? WAS_RIGHT : WAS_WRONG;
    case_end(&c);
    return result;
}

static outcome run_api_case(const fault_case *s, clarion_device *device, clarion_message *failure)
{
    api_state e = {.device = device};
    clarion_status status = s->api(&e);
    if (status != CLARION_OK)
        message_set(failure, "%s: %s", clarion_status_name(status), clarion_last_error());

    clarion_fence_release(e.fence);
    clarion_expression_release(e.expression);
    clarion_packed_weight_release(e.weight);
    for (size_t i = 0; i < COUNT_OF(e.tensors); i++)
        clarion_tensor_release(e.tensors[i]);
    clarion_device_release(e.sibling);
    if (status == CLARION_OK)
        return e.is_wrong ? WAS_WRONG : WAS_RIGHT;
    (void)clarion_device_sync(device); /* Queued work may still use e.host. */
    return HAS_FAILED;
}

outcome baseline_repeat(const baseline *r, clarion_device *device, clarion_message *failure)
{
    return r->source->api ? run_api_case(r->source, device, failure)
                          : run_op_case(r, device, failure);
}
