#include "onnxruntime/graph.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void node_clear(node *n)
{
    clarion_expression_release(n->expression);
    if (!n->layer)
        return;
    clarion_tensor_release(n->layer->bias_tensor);
    if (!n->layer->borrows_packed)
        clarion_packed_weight_release(n->layer->packed);
}

void graph_clear(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++)
        node_clear(g->nodes[i]);
    arena_clear(&g->arena);
    *g = (graph){0};
}

static bool is_used(const node *n)
{
    for (size_t k = 0; k < n->output_count; k++) {
        if (n->outputs[k] && n->outputs[k]->producer == n && n->outputs[k]->uses)
            return true;
    }
    return false;
}

void graph_prune(graph *g)
{
    for (size_t i = 0; i < g->value_count; i++)
        g->values[i]->uses = g->values[i]->is_output;

    size_t first_kept = g->node_count;
    for (size_t i = g->node_count; i-- > 0;) {
        node *n = g->nodes[i];
        if (!is_used(n)) {
            node_clear(n);
            continue;
        }
        for (size_t k = 0; k < n->input_count; k++) {
            if (n->inputs[k])
                n->inputs[k]->uses++;
        }
        g->nodes[--first_kept] = n;
    }
    g->nodes += first_kept;
    g->node_count -= first_kept;
}

bool node_is(const node *n, const char *type)
{
    return n && strcmp(n->type, type) == 0;
}

clarion_status node_set_inputs(graph *g, node *n, value *const *inputs, size_t count)
{
    value **copy = ARENA_NEW(&g->arena, value *, count);
    if (!copy)
        return OUT_OF_MEMORY();
    for (size_t k = 0; k < count; k++)
        copy[k] = inputs[k];
    n->inputs = copy;
    n->input_count = count;
    return CLARION_OK;
}

clarion_status node_set_attribute(graph *g, node *n, attribute a)
{
    attribute *added = ARENA_NEW(&g->arena, attribute, 1);
    if (!added)
        return OUT_OF_MEMORY();
    *added = a;
    added->next = n->attributes;
    n->attributes = added;
    return CLARION_OK;
}

const attribute *node_attribute(const node *n, const char *name)
{
    const attribute *a = n->attributes;
    while (a && strcmp(a->name, name) != 0)
        a = a->next;
    return a;
}

int64_t attribute_int(const node *n, const char *name, int64_t preset)
{
    const attribute *a = node_attribute(n, name);
    return a ? a->number.integer : preset;
}

double attribute_real(const node *n, const char *name, double preset)
{
    const attribute *a = node_attribute(n, name);
    return a ? scalar_real(a->number) : preset;
}

integers attribute_integers(const node *n, const char *name)
{
    const attribute *a = node_attribute(n, name);
    return a ? a->integers : (integers){0};
}

bool attribute_is(const node *n, const char *name, const char *text)
{
    const attribute *a = node_attribute(n, name);
    if (a && a->number.kind == CLARION_SCALAR_INT)
        return strcmp(format_scalar(a->number).text, text) == 0;
    return a && a->text && strcmp(a->text, text) == 0;
}

clarion_scalar value_number(const value *v)
{
    if (!v || !v->is_constant || v->shape.rank != 0)
        return (clarion_scalar){0};
    return scalar_load(v->dtype, v->data);
}

/* This advice loses no data, so the CPU provider may go on using the constant. */
void value_page_out(const value *v)
{
#ifdef MADV_PAGEOUT
    if (!v->is_mapped)
        return;
    size_t bytes = (size_t)(shape_count(&v->shape) * dtype_size(v->dtype));
    size_t into_page = (uintptr_t)v->data % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((char *)v->data - into_page, into_page + bytes, MADV_PAGEOUT);
#else
    (void)v;
#endif
}
