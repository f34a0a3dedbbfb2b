#include "onnxruntime/ops/recurrent/cell.h"

#include <strings.h>

typedef struct activation {
    const char *name;
    const char *formula; /* Of X, with A for alpha and B for beta. */
    double alpha, beta;
} activation;

static const activation known_activations[] = {
    {"Sigmoid", .formula = "sigmoid(X)"},
    {"Tanh", .formula = "tanh(X)"},
    {"Relu", .formula = "relu(X)"},
    {"Softsign", .formula = "X / (1 + abs(X))"},
    {"Softplus", .formula = "softplus(X)"},
    {"LeakyRelu", "leaky_relu(X, A)", .alpha = 0.01},
    {"ThresholdedRelu", "where(X > A, X, 0)", .alpha = 1},
    {"Elu", "elu(X, A)", .alpha = 1},
    {"Affine", "A * X + B", 1, 0},
    {"ScaledTanh", "A * tanh(B * X)", 1, 1},
    {"HardSigmoid", "hard_sigmoid(X, A, B)", 0.2, 0.5},
};

/* What the equations of one direction depend on. */
typedef struct equations {
    const node *node;
    size_t direction;
    bool is_masked;
} equations;

int64_t cell_gate_count(const node *n)
{
    return node_is(n, "LSTM") ? 4 : node_is(n, "GRU") ? 3 : 1;
}

int64_t cell_direction_count(const node *n)
{
    return attribute_is(n, "direction", "bidirectional") ? 2 : 1;
}

bool cell_adds_product_bias(const node *n)
{
    return attribute_int(n, "linear_before_reset", 0) && node_input(n, RNN_BIAS);
}

static size_t activation_count(const node *n)
{
    return node_is(n, "LSTM") ? 3 : node_is(n, "GRU") ? 2 : 1;
}

/* Activation `k` of all directions, with its default numbers; or NULL if it is unknown. */
static const activation *find_activation(const node *n, size_t k)
{
    texts names = attribute_texts(n, "activations");
    bool is_gate = !node_is(n, "RNN") && k % activation_count(n) == 0;
    const char *name = names.count ? names.at[k] : is_gate ? "Sigmoid" : "Tanh";
    for (size_t i = 0; i < COUNT_OF(known_activations); i++) {
        if (strcasecmp(name, known_activations[i].name) == 0)
            return &known_activations[i];
    }
    return NULL;
}

const char *cell_obstacle(const node *n)
{
    if (!attribute_is(n, "direction", "forward") && !attribute_is(n, "direction", "reverse") &&
        cell_direction_count(n) == 1)
        return "its direction is unknown";
    size_t given = attribute_texts(n, "activations").count;
    size_t needed = activation_count(n) * (size_t)cell_direction_count(n);
    if (given && given < needed)
        return "it names too few activations";
    for (size_t k = 0; k < needed; k++) {
        if (!find_activation(n, k))
            return "one of its activations is unknown";
    }
    return NULL;
}

/* This direction's activation `k`. Each alpha and beta goes to the next one that has any. */
static activation read_activation(const equations *e, size_t k)
{
    reals alphas = attribute_reals(e->node, "activation_alpha");
    reals betas = attribute_reals(e->node, "activation_beta");
    size_t position = e->direction * activation_count(e->node) + k;
    for (size_t i = 0, alpha = 0, beta = 0;; i++) {
        activation a = *find_activation(e->node, i);
        if (strchr(a.formula, 'A') && alpha < alphas.count)
            a.alpha = alphas.at[alpha++];
        if (strchr(a.formula, 'B') && beta < betas.count)
            a.beta = betas.at[beta++];
        if (i == position)
            return a;
    }
}

static void write_real(formula_text *f, double number)
{
    formula_append(f, "(%s)", format_scalar(clarion_scalar_float(number)).text);
}

/* Define `name` as an activation of the value that is called `argument`. */
static void activate(formula_text *f, const char *name, activation a, const char *argument)
{
    formula_append(f, "%s = ", name);
    for (const char *c = a.formula; *c; c++) {
        if (*c == 'X')
            formula_append(f, "%s", argument);
        else if (*c == 'A' || *c == 'B')
            write_real(f, *c == 'A' ? a.alpha : a.beta);
        else
            formula_append(f, "%c", *c);
    }
    formula_append(f, "; ");
}

/* Define a gate as the activation `k` of a sum, which is clipped first. */
static void define_gate(formula_text *f, const equations *e, const char *name, size_t k,
                        const char *sum)
{
    const attribute *clip = node_attribute(e->node, "clip");
    formula_text argument = {0};
    formula_append(&argument, "%s_sum", name);
    if (clip) {
        short_text limit = format_scalar(clip->number);
        formula_append(f, "%s = clamp(%s, -(%s), %s); ", argument.text, sum, limit.text,
                       limit.text);
    } else {
        formula_append(f, "%s = %s; ", argument.text, sum);
    }
    activate(f, name, read_activation(e, k), argument.text);
}

static cell_stage *add_stage(cell *c, cell_operand factor, int64_t first_gate, int64_t gate_count,
                             const char *outputs)
{
    cell_stage *stage = &c->stages[c->stage_count++];
    *stage = (cell_stage){factor, first_gate, gate_count, .outputs = outputs};
    return stage;
}

/* The outputs h and y, from the value `hidden`. */
static void yield_hidden(formula_text *f, const equations *e)
{
    formula_append(f, e->is_masked ? "where(l, hidden, h), where(l, hidden, 0)" : "hidden, hidden");
}

static void make_lstm(cell *c, const equations *e)
{
    formula_text *f = &add_stage(c, CELL_HIDDEN, 0, 4, "hyc")->formula;
    bool peeps = node_input(e->node, RNN_PEEPHOLES);
    define_gate(f, e, "input", 0, peeps ? "x0 + r0 + p0 * c" : "x0 + r0");
    if (attribute_int(e->node, "input_forget", 0))
        formula_append(f, "forget = 1 - input; ");
    else
        define_gate(f, e, "forget", 0, peeps ? "x2 + r2 + p2 * c" : "x2 + r2");
    define_gate(f, e, "candidate", 1, "x3 + r3");
    formula_append(f, "memory = forget * c + input * candidate; ");
    define_gate(f, e, "output", 0, peeps ? "x1 + r1 + p1 * memory" : "x1 + r1");
    activate(f, "squashed", read_activation(e, 2), "memory");
    formula_append(f, "hidden = output * squashed; ");
    yield_hidden(f, e);
    formula_append(f, e->is_masked ? ", where(l, memory, c)" : ", memory");
}

static void make_gru(cell *c, const equations *e)
{
    bool is_biased = cell_adds_product_bias(e->node);
    formula_text *f;
    if (attribute_int(e->node, "linear_before_reset", 0)) {
        f = &add_stage(c, CELL_HIDDEN, 0, 3, "hy")->formula;
        define_gate(f, e, "reset", 0, is_biased ? "x1 + r1 + b1" : "x1 + r1");
        define_gate(f, e, "candidate", 1, is_biased ? "x2 + reset * (r2 + b2)" : "x2 + reset * r2");
    } else {
        f = &add_stage(c, CELL_HIDDEN, 0, 2, "g")->formula;
        define_gate(f, e, "reset", 0, "x1 + r1");
        formula_append(f, "reset * h");
        f = &add_stage(c, CELL_RESET_HIDDEN, 2, 1, "hy")->formula;
        define_gate(f, e, "candidate", 1, "x2 + r2");
    }
    define_gate(f, e, "update", 0, is_biased ? "x0 + r0 + b0" : "x0 + r0");
    formula_append(f, "hidden = (1 - update) * candidate + update * h; ");
    yield_hidden(f, e);
}

static void make_rnn(cell *c, const equations *e)
{
    formula_text *f = &add_stage(c, CELL_HIDDEN, 0, 1, "hy")->formula;
    define_gate(f, e, "hidden", 0, "x0 + r0");
    yield_hidden(f, e);
}

void cell_make(cell *c, const node *n, int64_t direction, bool is_masked)
{
    equations e = {n, (size_t)direction, is_masked};
    c->stage_count = 0;
    if (node_is(n, "LSTM"))
        make_lstm(c, &e);
    else if (node_is(n, "GRU"))
        make_gru(c, &e);
    else
        make_rnn(c, &e);
}

bool cell_equal(const cell *a, const cell *b)
{
    bool are_equal = a->stage_count == b->stage_count;
    for (size_t k = 0; are_equal && k < a->stage_count; k++)
        are_equal = strcmp(a->stages[k].formula.text, b->stages[k].formula.text) == 0;
    return are_equal;
}
