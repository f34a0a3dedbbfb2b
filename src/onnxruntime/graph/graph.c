#include "onnxruntime/graph/graph.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void node_clear(node *n)
{
    clarion_expression_release(n->expression);
}

void graph_clear(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++)
        node_clear(g->nodes[i]);
    arena_clear(&g->arena);
    *g = (graph){0};
}

/* Replace a list of the original's values by one of the copy's. False if memory ran out. */
static bool copy_list(graph *copy, value ***list, size_t count)
{
    value **values = ARENA_NEW(&copy->arena, value *, count);
    for (size_t k = 0; values && k < count; k++)
        values[k] = (*list)[k] ? copy->values[(*list)[k]->index] : NULL;
    *list = values;
    return values != NULL;
}

clarion_status graph_copy(graph *copy, const graph *original)
{
    value *values = ARENA_NEW(&copy->arena, value, original->value_count);
    node *nodes = ARENA_NEW(&copy->arena, node, original->node_count);
    copy->values = ARENA_NEW(&copy->arena, value *, original->value_count);
    copy->nodes = ARENA_NEW(&copy->arena, node *, original->node_count);
    if (!values || !nodes || !copy->values || !copy->nodes)
        return OUT_OF_MEMORY();

    for (size_t i = 0; i < original->value_count; i++) {
        values[i] = *original->values[i];
        copy->values[copy->value_count++] = &values[i];
    }
    for (size_t i = 0; i < original->node_count; i++) {
        node *n = &nodes[i];
        *n = *original->nodes[i];
        copy->nodes[copy->node_count++] = n;
        if (!copy_list(copy, &n->inputs, n->input_count) ||
            !copy_list(copy, &n->outputs, n->output_count))
            return OUT_OF_MEMORY();
        for (size_t k = 0; k < n->output_count; k++) {
            if (n->outputs[k])
                n->outputs[k]->producer = n;
        }
    }
    copy->inputs = original->inputs;
    copy->outputs = original->outputs;
    if (!copy_list(copy, &copy->inputs.at, copy->inputs.count) ||
        !copy_list(copy, &copy->outputs.at, copy->outputs.count))
        return OUT_OF_MEMORY();
    return CLARION_OK;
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

clarion_status graph_insert_node(graph *g, size_t position, const char *name, clarion_dtype dtype,
                                 node **inserted)
{
    node *n = ARENA_NEW(&g->arena, node, 1);
    node **nodes = ARENA_NEW(&g->arena, node *, g->node_count + 1);
    value *v = ARENA_NEW(&g->arena, value, 1), **outputs = ARENA_NEW(&g->arena, value *, 1);
    value **values = ARENA_NEW(&g->arena, value *, g->value_count + 1);
    if (!n || !nodes || !v || !outputs || !values)
        return OUT_OF_MEMORY();
    *v = (value){.name = name, .index = g->value_count, .dtype = dtype, .producer = n};
    *n = (node){.name = name, .outputs = outputs, .output_count = 1};
    for (size_t i = 0; i < g->value_count; i++)
        values[i] = g->values[i];
    for (size_t i = 0; i < g->node_count; i++)
        nodes[i + (i >= position)] = g->nodes[i];
    values[g->value_count++] = outputs[0] = v;
    nodes[position] = *inserted = n;
    g->node_count++;
    g->values = values;
    g->nodes = nodes;
    return CLARION_OK;
}

size_t graph_position_of(const graph *g, const node *n, size_t last)
{
    while (g->nodes[last] != n)
        last--;
    return last;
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

reals attribute_reals(const node *n, const char *name)
{
    const attribute *a = node_attribute(n, name);
    return a ? a->reals : (reals){0};
}

texts attribute_texts(const node *n, const char *name)
{
    const attribute *a = node_attribute(n, name);
    return a ? a->texts : (texts){0};
}

bool attribute_is(const node *n, const char *name, const char *text)
{
    const attribute *a = node_attribute(n, name);
    if (a && a->number.kind == CLARION_SCALAR_INT)
        return strcmp(format_scalar(a->number).text, text) == 0;
    return a && a->text && strcmp(a->text, text) == 0;
}

void value_make_constant(value *v, shape s, const void *data)
{
    v->is_constant = v->has_rank = true;
    v->shape = s;
    v->data = data;
    v->has_digest = false;
    v->producer = NULL;
}

clarion_scalar value_element(const value *v)
{
    if (!v || !v->is_constant || shape_count(&v->shape) != 1)
        return (clarion_scalar){0};
    return scalar_load(v->dtype, v->data);
}

clarion_scalar value_number(const value *v)
{
    return v && v->shape.rank == 0 ? value_element(v) : (clarion_scalar){0};
}

size_t value_bytes(const value *v)
{
    int64_t count = shape_count(&v->shape);
    return (size_t)(v->is_4_bit ? divide_up(count, 2) : count * dtype_size(v->dtype));
}

static const digest *find_digest(value *v, bool pages_out)
{
    if (v->has_digest)
        return &v->digest;
    v->bytes_digest = (digest){0};
    for (size_t offset = 0, end = value_bytes(v); offset < end; offset += CHUNK_BYTES) {
        size_t bytes = end - offset < CHUNK_BYTES ? end - offset : CHUNK_BYTES;
        digest_add(&v->bytes_digest, (const char *)v->data + offset, bytes);
        if (pages_out)
            value_page_out_part(v, offset, bytes);
    }
    v->digest = v->bytes_digest;
    digest_add(&v->digest, &v->dtype, sizeof v->dtype);
    digest_add(&v->digest, v->shape.sizes, v->shape.rank * sizeof *v->shape.sizes);
    v->has_digest = true;
    return &v->digest;
}

const digest *value_digest(value *v)
{
    return find_digest(v, false);
}

const digest *value_digest_and_page_out(value *v)
{
    return find_digest(v, true);
}

const digest *value_bytes_digest(value *v)
{
    value_digest(v);
    return &v->bytes_digest;
}

/* This madvise() keeps the contents, so the CPU provider may go on using the constant. */
void value_page_out_part(const value *v, size_t offset, size_t bytes)
{
#ifdef MADV_PAGEOUT
    if (!v->is_mapped)
        return;
    char *start = (char *)v->data + offset;
    size_t into_page = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise(start - into_page, into_page + bytes, MADV_PAGEOUT);
#else
    (void)v, (void)offset, (void)bytes;
#endif
}

void value_page_out(const value *v)
{
    value_page_out_part(v, 0, value_bytes(v));
}
