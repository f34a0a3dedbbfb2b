/* Activations, arithmetic, logic, mathematical functions and casts. */
#include "onnxruntime/ops/formula.h"

static const char *unless_few_inputs(const node *n)
{
    return n->input_count > FORMULA_MAX_INPUTS ? "it has more than 16 inputs" : NULL;
}

static const char *unless_square(const node *n)
{
    clarion_scalar exponent = value_number(node_input(n, 1));
    return exponent.kind && scalar_real(exponent) == 2 ? NULL : "it is no square";
}

/* Clarion would round the integer base to the exponent's float type first. */
static const char *unless_integer_exponent(const node *n)
{
    const value *exponent = node_input(n, 1);
    return exponent && dtype_in(exponent->dtype, DTYPES_INT)
               ? NULL
               : "it raises an integer to a float power";
}

static const char *unless_unbiased(const node *n)
{
    return node_input(n, 1) ? "it has a bias" : NULL;
}

static const char *unless_silu(const node *n)
{
    return attribute_real(n, "alpha", 0) == 1 ? NULL : "it is no silu";
}

#define FORMULA(name, set, text, ...)                                                              \
    {                                                                                              \
        name, DTYPES_##set, .run = formula_run, .formula = text, __VA_ARGS__                       \
    }
/* A function of one float that Clarion has under this name. */
#define FUNCTION(name, function) FORMULA(name, FLOAT, function "({0})", .activation = (function))
/* Before opset 7 these broadcast by other rules. */
#define BINARY(name, set, text, ...) FORMULA(name, set, text, .since = 7, __VA_ARGS__)
#define VARIADIC(name, set, text, function, ...)                                                   \
    FORMULA(name, set, text, .combine = (function), .obstacle = unless_few_inputs, __VA_ARGS__)
#define WHEN(attribute, text) .when = {attribute, text}

/* clang-format off */
const operator_row elementwise_rows[] = {
    FORMULA("Relu", FLOAT, "relu({0})", SELECTS, .activation = "relu"),
    FORMULA("Relu", INT, "maximum({0}, 0)", ),
    FORMULA("LeakyRelu", FLOAT, "leaky_relu({0}, {alpha})", .activation = "leaky_relu({alpha})"),
    BINARY("PRelu", NUMERIC, "where({0} < 0, {0} * {1}, {0})", ),
    FORMULA("ThresholdedRelu", FLOAT, "where({0} > {alpha}, {0}, 0)", ),
    FORMULA("Elu", FLOAT, "elu({0}, {alpha})", .activation = "elu({alpha})"),
    FORMULA("Selu", FLOAT, "{gamma} * elu({0}, {alpha})", ),
    FORMULA("Celu", FLOAT, "maximum({0}, 0) + minimum({alpha} * expm1({0} / {alpha}), 0)", ),
    FORMULA("Gelu", FLOAT, "gelu({0}, true)", WHEN("approximate", "tanh"), .activation = "gelu(true)"),
    FUNCTION("Gelu", "gelu"),
    FORMULA(MICROSOFT("Gelu"), FLOAT, "gelu({0})", KNOWS(1, 1, ""), .activation = "gelu"),
    FORMULA(MICROSOFT("BiasGelu"), FLOAT, "gelu({0} + {1})", KNOWS(2, 1, "")),
    FORMULA(MICROSOFT("FastGelu"), FLOAT, "gelu({0}, true)", KNOWS(2, 1, ""),
            .obstacle = unless_unbiased, .activation = "gelu(true)"),
    FORMULA(MICROSOFT("FastGelu"), FLOAT, "gelu({0} + {1}, true)", KNOWS(2, 1, "")),
    FORMULA(MICROSOFT("QuickGelu"), FLOAT, "silu({0})", KNOWS(1, 1, "alpha"),
            .obstacle = unless_silu, .activation = "silu"),
    FORMULA(MICROSOFT("QuickGelu"), FLOAT, "{0} * sigmoid({alpha} * {0})", KNOWS(1, 1, "alpha")),
    FORMULA("GeGLU", FLOAT, "gelu({0}, true) * {1}", WHEN("approximate", "tanh")),
    FORMULA("GeGLU", FLOAT, "gelu({0}) * {1}", ),
    FUNCTION("Sigmoid", "sigmoid"),
    FORMULA("HardSigmoid", FLOAT, "hard_sigmoid({0}, {alpha}, {beta})",
            .activation = "hard_sigmoid({alpha}, {beta})"),
    FUNCTION("HardSwish", "hard_swish"),
    FORMULA("Swish", FLOAT, "{0} * sigmoid({alpha} * {0})", ),
    FORMULA("SwiGLU", FLOAT, "{0} * sigmoid({alpha} * {0}) * {1}", ),
    FUNCTION("Softplus", "softplus"),
    FORMULA("Softsign", FLOAT, "{0} / (1 + abs({0}))", ),
    FUNCTION("Mish", "mish"),
    FORMULA("Shrink", FLOAT,
            "where({0} < -{lambd}, {0} + {bias}, where({0} > {lambd}, {0} - {bias}, 0))", ),
    FORMULA("Clip", NUMERIC, "clamp({0}, {1:min}, {2:max})", .since = 11, SELECTS,
            .activation = "clamp({1:min}, {2:max})"),

    BINARY("Add", NUMERIC, "{0} + {1}", ),
    BINARY("Sub", NUMERIC, "{0} - {1}", ),
    BINARY("Mul", NUMERIC, "{0} * {1}", ),
    BINARY("Div", FLOAT, "{0} / {1}", ),
    BINARY("Div", INT, "truncate_div({0}, {1})", ),
    FORMULA("Mod", NUMERIC, "fmod({0}, {1})", WHEN("fmod", "1")),
    FORMULA("Mod", INT, "{0} % {1}", ),
    /* A zero takes the divisor's sign too. */
    FORMULA("Mod", FLOAT, "where({0} % {1} == 0, where({1} < 0, -0.0, 0.0), {0} % {1})", ),
    BINARY("Pow", NUMERIC, "{0} * {0}", .obstacle = unless_square),
    /* A large exponent loses its parity as a float, so the sign is computed separately. */
    BINARY("Pow", FLOAT, "pow(abs({0}), cast({1}, {@})) * "
           "where((({1} & 1) != 0) & (minimum({0}, 1 / {0}) < 0), -1, 1)",
           .obstacle = unless_integer_exponent),
    BINARY("Pow", FLOAT, "pow(cast({0}, {@}), cast({1}, {@}))", ),
    BINARY("Pow", INT, "pow(cast({0}, {@}), cast({1}, {@}))", .obstacle = unless_integer_exponent),
    VARIADIC("Sum", FLOAT, "{*}", "add", ),
    VARIADIC("Mean", FLOAT, "{*} / {#}", "add", ),
    VARIADIC("Max", NUMERIC, "{*}", "maximum", SELECTS),
    VARIADIC("Min", NUMERIC, "{*}", "minimum", SELECTS),
    FORMULA("Neg", NUMERIC, "-{0}", SELECTS),
    FORMULA("Abs", NUMERIC, "abs({0})", SELECTS),
    FORMULA("Sign", NUMERIC, "sign({0})", ),
    FORMULA("Floor", FLOAT, "floor({0})", ),
    FORMULA("Ceil", FLOAT, "ceil({0})", ),
    FORMULA("Round", FLOAT, "round({0})", ),

    FUNCTION("Reciprocal", "reciprocal"),
    FUNCTION("Sqrt", "sqrt"),
    FUNCTION("Exp", "exp"),
    FUNCTION("Expm1", "expm1"),
    FUNCTION("Log", "log"),
    FUNCTION("Log1p", "log1p"),
    FUNCTION("Erf", "erf"),
    FUNCTION("Sin", "sin"),
    FUNCTION("Cos", "cos"),
    FORMULA("Tan", FLOAT, "sin({0}) / cos({0})", ),
    FUNCTION("Asin", "asin"),
    FUNCTION("Acos", "acos"),
    FUNCTION("Atan", "atan"),
    FUNCTION("Sinh", "sinh"),
    FUNCTION("Cosh", "cosh"),
    FUNCTION("Tanh", "tanh"),
    FUNCTION("Asinh", "asinh"),
    FUNCTION("Acosh", "acosh"),
    FUNCTION("Atanh", "atanh"),

    BINARY("Equal", NOT_COMPLEX, "{0} == {1}", ),
    BINARY("Less", NUMERIC, "{0} < {1}", ),
    BINARY("LessOrEqual", NUMERIC, "{0} <= {1}", ),
    BINARY("Greater", NUMERIC, "{0} > {1}", ),
    BINARY("GreaterOrEqual", NUMERIC, "{0} >= {1}", ),
    FORMULA("IsNaN", FLOAT, "isnan({0})", ),
    FORMULA("IsInf", FLOAT,
            "isinf({0}) & where({0} > 0, {detect_positive} != 0, {detect_negative} != 0)", ),
    FORMULA("Where", BOOL, "where({0}, {1}, {2})", SELECTS),
    FORMULA("Not", BOOL, "~{0}", ),
    BINARY("And", BOOL, "{0} & {1}", ),
    BINARY("Or", BOOL, "{0} | {1}", ),
    BINARY("Xor", BOOL, "{0} ^ {1}", ),
    FORMULA("BitwiseNot", INT, "~{0}", ),
    FORMULA("BitwiseAnd", INT, "{0} & {1}", ),
    FORMULA("BitwiseOr", INT, "{0} | {1}", ),
    FORMULA("BitwiseXor", INT, "{0} ^ {1}", ),
    FORMULA("BitShift", INT, "{0} << {1}", WHEN("direction", "LEFT")),
    FORMULA("BitShift", INT, "{0} >> {1}", WHEN("direction", "RIGHT")),

    /* Every formula's result is cast to the output's dtype. */
    FORMULA("Cast", NOT_COMPLEX, "{0}", ),
    FORMULA("CastLike", NOT_COMPLEX, "{0}", .flags = OPERATOR_UNARY),
    {0},
};
/* clang-format on */
