/* clarion ops: the op table, and how the chosen device runs each op. */
#include <string.h>

#include "cli/command.h"
#include "cli/signature.h"
#include "core/options.h"

static const struct {
    clarion_support support;
    const char *key;
    const char *label;
} ways[] = {
    {CLARION_SUPPORT_NATIVE, "native", "native"},
    {CLARION_SUPPORT_BY_RULE, "by_rule", "by rule"},
    {CLARION_SUPPORT_NONE, "unsupported", "unsupported"},
};

/* Those of the op's dtypes that the device supports in this way. */
static clarion_dtype_set dtypes_with(const clarion_device *device, const clarion_op_info *op,
                                     clarion_support support)
{
    clarion_dtype_set dtypes = 0;
    for (clarion_dtype dtype = CLARION_BOOL; dtype_is_valid(dtype); dtype++)
        if (dtype_in(dtype, op->dtypes) && clarion_op_support(device, op->id, dtype) == support)
            dtypes |= CLARION_DTYPE_BIT(dtype);
    return dtypes;
}

static const char *support_summary(const clarion_device *device, const clarion_op_info *op)
{
    bool by_rule = dtypes_with(device, op, CLARION_SUPPORT_BY_RULE) != 0;
    if (dtypes_with(device, op, CLARION_SUPPORT_NATIVE))
        return by_rule ? "mixed" : "native";
    return by_rule ? "by rule" : "no";
}

/* "int float" */
static clarion_message dtypes_summary(clarion_dtype_set dtypes)
{
    static const struct {
        clarion_dtype_set dtypes;
        const char *name;
    } groups[] = {{DTYPES_ALL, "all"},
                  {DTYPES_NOT_BOOL, "not bool"},
                  {DTYPES_NOT_COMPLEX, "not complex"},
                  {DTYPES_BOOL, "bool"},
                  {DTYPES_INT, "int"},
                  {DTYPES_FLOAT, "float"},
                  {DTYPES_COMPLEX, "complex"}};
    clarion_message out = {""};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if ((dtypes & groups[i].dtypes) == groups[i].dtypes) {
            message_append(&out, "%s ", groups[i].name);
            dtypes &= ~groups[i].dtypes;
        }
    }
    message_append(&out, "%s", format_dtype_list(dtypes).text);
    return out;
}

static bool is_first_of_family(size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(clarion_op_at(i)->family, clarion_op_at(index)->family) == 0)
            return false;
    return true;
}

static void print_family(const clarion_device *device, const char *family, const char *pattern)
{
    const clarion_op_info *op;
    bool has_heading = false;
    for (size_t i = 0; (op = clarion_op_at(i)); i++) {
        if (strcmp(op->family, family) != 0 || !op_matches(op, pattern))
            continue;
        if (!has_heading)
            printf("\n%s\n", family);
        has_heading = true;
        if (device)
            printf("  %-7s", support_summary(device, op));
        printf("  %-14s %s\n", dtypes_summary(op->dtypes).text, format_signature(op).text);
    }
}

static void print_table(const clarion_device *device, const char *pattern)
{
    if (device)
        printf("How %s runs each op, its dtypes, and ", clarion_device_get_info(device)->id);
    else
        printf("Each op's dtypes, and ");
    printf("name(inputs; attributes) -> outputs. ? is optional.\n");
    for (size_t i = 0; clarion_op_at(i); i++)
        if (is_first_of_family(i))
            print_family(device, clarion_op_at(i)->family, pattern);
}

static void print_attribute(const clarion_parameter_info *attribute)
{
    printf("    %-22s %s", attribute->name,
           attribute->choices ? format_choices(attribute->choices).text
                              : parameter_type_name(attribute->type));
    if (attribute->default_text)
        printf(", default %s\n", *attribute->default_text ? attribute->default_text : "empty");
    else
        printf(", %s\n", attribute->flags & CLARION_PARAMETER_OPTIONAL ? "optional" : "required");
}

static void print_op(const clarion_device *device, const clarion_op_info *op)
{
    printf("%s\n\n  %s\n\n", format_signature(op).text, op->formula);
    printf("  %-24s %s%s%s\n", "family", op->family,
           op->flags & CLARION_OP_IS_ELEMENTWISE ? "; usable in expressions" : "",
           op->flags & CLARION_OP_IS_PRIMITIVE ? "; a primitive" : "");
    printf("  %-24s %s\n", "dtypes", format_dtype_list(op->dtypes).text);

    const clarion_parameter_info *attribute;
    for (size_t i = 0; (attribute = clarion_op_attribute(op->id, i)); i++) {
        fputs(i ? "" : "  attributes\n", stdout);
        print_attribute(attribute);
    }
    if (!device)
        return;

    const clarion_device_info *info = clarion_device_get_info(device);
    printf("  on %s (%s)\n", info->id, info->name);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        clarion_dtype_set dtypes = dtypes_with(device, op, ways[i].support);
        if (dtypes)
            printf("    %-22s %s\n", ways[i].label, format_dtype_list(dtypes).text);
    }
}

static void json_parameters(json *out, const char *key, clarion_op op,
                            const clarion_parameter_info *(*list)(clarion_op, size_t))
{
    const clarion_parameter_info *p;
    json_open(out, key, '[');
    for (size_t i = 0; (p = list(op, i)); i++) {
        json_open(out, NULL, '{');
        json_string(out, "name", p->name);
        json_string(out, "type", parameter_type_name(p->type));
        json_bool(out, "optional", p->flags & CLARION_PARAMETER_OPTIONAL);
        if (p->type == CLARION_PARAMETER_TENSOR)
            json_bool(out, "variadic", p->flags & CLARION_PARAMETER_VARIADIC);
        else
            json_string(out, "default", p->default_text);
        if (p->choices) {
            json_open(out, "choices", '[');
            for (const char *const *choice = p->choices; *choice; choice++)
                json_string(out, NULL, *choice);
            json_close(out, ']');
        }
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void json_op(json *out, const clarion_device *device, const clarion_op_info *op)
{
    json_open(out, NULL, '{');
    json_string(out, "name", op->name);
    json_integer(out, "id", op->id);
    json_string(out, "family", op->family);
    json_string(out, "formula", op->formula);
    json_bool(out, "elementwise", op->flags & CLARION_OP_IS_ELEMENTWISE);
    json_bool(out, "primitive", op->flags & CLARION_OP_IS_PRIMITIVE);
    json_dtypes(out, "dtypes", op->dtypes);
    json_parameters(out, "inputs", op->id, clarion_op_input);
    json_parameters(out, "attributes", op->id, clarion_op_attribute);
    json_parameters(out, "outputs", op->id, clarion_op_output);
    if (device) {
        json_open(out, "support", '{');
        for (size_t i = 0; i < COUNT_OF(ways); i++)
            json_dtypes(out, ways[i].key, dtypes_with(device, op, ways[i].support));
        json_close(out, '}');
    } else {
        json_string(out, "support", NULL);
    }
    json_close(out, '}');
}

static void json_table(const clarion_device *device, const char *pattern)
{
    const clarion_op_info *op;
    json out = {.stream = stdout};
    json_open(&out, NULL, '{');
    json_string(&out, "device", device ? clarion_device_get_info(device)->id : NULL);
    json_open(&out, "ops", '[');
    for (size_t i = 0; (op = clarion_op_at(i)); i++)
        if (op_matches(op, pattern))
            json_op(&out, device, op);
    json_close(&out, ']');
    json_close(&out, '}');
}

static exit_status run(const arguments *args, clarion_message *error)
{
    const char *pattern = args->words.count ? args->words.items[0] : "*";
    if (op_pattern_check(pattern, error) != CLARION_OK)
        return EXIT_USAGE;

    clarion_device *device = NULL;
    clarion_status status = device_open(args, &device, error);
    if (status != CLARION_OK && (args->device || status != CLARION_ERR_NO_DEVICE))
        return EXIT_FAILED;
    if (status != CLARION_OK)
        fprintf(stderr, "clarion: warning: device support is not shown: %s\n", error->text);

    const clarion_op_info *op;
    if (args->json)
        json_table(device, pattern);
    else if (clarion_op_find(pattern, &op) == CLARION_OK)
        print_op(device, op);
    else
        print_table(device, pattern);
    clarion_device_release(device);
    return EXIT_OK;
}

const command ops_command = {
    .name = "ops",
    .synopsis = "[OP] [FLAG]...",
    .summary = "List the ops, or describe one",
    .details =
        "OP is a name, a family, or a pattern such as '*_backward'. If there is a device, it\n"
        "also shows whether that runs each op natively, or by a rule made of other ops.\n",
    .flags = FLAG_JSON | FLAG_DEVICE | FLAG_OPTION,
    .max_words = 1,
    .run = run,
};
