#include "onnxruntime/ops/image/choice.h"

#include "core/options.h"

static int find_choice(const char *text, clarion_op op, const char *choice)
{
    size_t k = 0, found;
    while (strcmp(clarion_op_attribute(op, k)->name, choice) != 0)
        k++;
    return choice_find(clarion_op_attribute(op, k)->choices, text, &found) ? (int)found : -1;
}

int read_choice(const node *n, const char *name, clarion_op op, const char *choice)
{
    const attribute *a = node_attribute(n, name);
    return a && a->text ? find_choice(a->text, op, choice) : 0;
}

int read_interpolation(const node *n, const char *preset)
{
    const attribute *a = node_attribute(n, "mode");
    const char *text = a && a->text ? a->text : preset;
    /* Older opsets say bilinear and bicubic. */
    return find_choice(text + (strncmp(text, "bi", 2) == 0 ? 2 : 0), CLARION_OP_RESIZE, "mode");
}
