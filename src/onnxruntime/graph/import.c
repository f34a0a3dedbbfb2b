#include "onnxruntime/graph/import.h"

#include <stdio.h>
#include <string.h>

/* One of the three lists of values that a node has. */
typedef struct port {
    OrtStatus *(*count)(const OrtNode *, size_t *);
    OrtStatus *(*get)(const OrtNode *, const OrtValueInfo **, size_t);
} port;

#define PORT(name) ((port){ort->Node_GetNum##name, ort->Node_Get##name})

static clarion_status read_type(const OrtValueInfo *info, value *v)
{
    const OrtTypeInfo *type = NULL;
    /* This fails if inference found no type. Such a value is left to the CPU provider. */
    if (from_ort(ort->GetValueInfoTypeInfo(info, &type)) != CLARION_OK || !type)
        return CLARION_OK;
    ONNXType kind;
    ORT_TRY(GetOnnxTypeFromTypeInfo(type, &kind));
    if (kind != ONNX_TYPE_TENSOR)
        return CLARION_OK;

    const OrtTensorTypeAndShapeInfo *tensor;
    ONNXTensorElementDataType element;
    size_t rank;
    ORT_TRY(CastTypeInfoToTensorInfo(type, &tensor));
    ORT_TRY(GetTensorElementType(tensor, &element));
    ORT_TRY(GetDimensionsCount(tensor, &rank));
    if (rank > MAX_RANK)
        return CLARION_OK;
    v->dtype = dtype_from_ort(element);
    if (dtype_holding_4_bits(element)) {
        /* Only a weight may have 4 bits. */
        ORT_TRY(ValueInfo_IsConstantInitializer(info, &v->is_4_bit));
        v->dtype = v->is_4_bit ? dtype_holding_4_bits(element) : CLARION_DTYPE_NONE;
    }
    v->has_rank = ort->TensorTypeAndShape_HasShape(tensor);
    v->shape.rank = rank;
    return from_ort(ort->GetDimensions(tensor, v->shape.sizes, rank));
}

static clarion_status read_constant(const OrtValueInfo *info, value *v)
{
    ORT_TRY(ValueInfo_IsConstantInitializer(info, &v->is_constant));
    if (!v->is_constant)
        return CLARION_OK;
    OrtExternalInitializerInfo *file;
    ORT_TRY(ValueInfo_GetExternalInitializerInfo(info, &file));
    v->is_mapped = file != NULL;
    ort->ReleaseExternalInitializerInfo(file);

    const OrtValue *elements;
    ORT_TRY(ValueInfo_GetInitializerValue(info, &elements));
    if (!elements)
        return REFUSE(CLARION_ERR_VALUE, "the initializer '%s' has no value", v->name);
    host_array array;
    TRY(host_array_of(elements, &array));
    v->has_rank = true;
    v->shape = array.shape;
    v->data = array.data;
    return CLARION_OK;
}

/* The entry that has this name, or the empty one where it belongs. */
static value **find_entry(const importer *im, const char *name)
{
    uint64_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    size_t at = hash % im->table_size;
    while (im->by_name[at] && strcmp(im->by_name[at]->name, name) != 0)
        at = (at + 1) % im->table_size;
    return &im->by_name[at];
}

static clarion_status import_value(importer *im, const OrtValueInfo *info, value **out)
{
    const char *name;
    ORT_TRY(GetValueInfoName(info, &name));
    value **entry = find_entry(im, name);
    *out = *entry;
    if (*entry)
        return CLARION_OK;

    graph *g = im->graph;
    value *v = ARENA_NEW(&g->arena, value, 1);
    const char *copy = arena_copy_text(&g->arena, name);
    if (!v || !copy)
        return OUT_OF_MEMORY();
    *v = (value){.name = copy, .index = g->value_count};
    *out = *entry = g->values[g->value_count++] = v;
    TRY(read_type(info, v));
    return v->dtype ? read_constant(info, v) : CLARION_OK;
}

static clarion_status list_port(importer *im, const OrtNode *source, port p,
                                const OrtValueInfo ***infos, size_t *count)
{
    TRY(from_ort(p.count(source, count)));
    *infos = ARENA_NEW(&im->scratch, const OrtValueInfo *, *count);
    return *infos ? from_ort(p.get(source, *infos, *count)) : OUT_OF_MEMORY();
}

/* Append a port's values to `*values`. */
static clarion_status import_port(importer *im, const OrtNode *source, port p, value ***values,
                                  size_t *count)
{
    const OrtValueInfo **infos;
    size_t added;
    TRY(list_port(im, source, p, &infos, &added));
    value **all = ARENA_NEW(&im->graph->arena, value *, *count + added);
    if (!all)
        return OUT_OF_MEMORY();
    for (size_t k = 0; k < *count; k++)
        all[k] = (*values)[k];
    for (size_t k = 0; k < added; k++) {
        if (infos[k])
            TRY(import_value(im, infos[k], &all[*count + k]));
    }
    *values = all;
    *count += added;
    return CLARION_OK;
}

/* The bytes of an attribute, followed by a zero. */
static clarion_status read_bytes(graph *g, const OrtOpAttr *source, OrtOpAttrType type,
                                 void **bytes, size_t *size)
{
    /* ONNX Runtime returns the size together with an error, unless the size is 0. */
    *size = 0;
    ort->ReleaseStatus(ort->ReadOpAttr(source, type, NULL, 0, size));
    *bytes = ARENA_NEW(&g->arena, char, *size + 1);
    if (!*bytes)
        return OUT_OF_MEMORY();
    return *size ? from_ort(ort->ReadOpAttr(source, type, *bytes, *size, size)) : CLARION_OK;
}

/* A tensor of one element counts as a number. */
static clarion_status read_tensor_attribute(const OrtOpAttr *source, attribute *a)
{
    OrtValue *tensor;
    ORT_TRY(OpAttr_GetTensorAttributeAsOrtValue(source, &tensor));
    host_array array;
    if (tensor && host_array_of(tensor, &array) == CLARION_OK && array.dtype &&
        shape_count(&array.shape) == 1)
        a->number = scalar_load(array.dtype, array.data);
    ort->ReleaseValue(tensor);
    return CLARION_OK;
}

/* Each text in `bytes` ends in a zero. */
static clarion_status split_texts(graph *g, const char *bytes, size_t size, texts *list)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += !bytes[i];
    const char **at = ARENA_NEW(&g->arena, const char *, count);
    if (!at)
        return OUT_OF_MEMORY();
    for (size_t k = 0; k < count; k++, bytes += strlen(bytes) + 1)
        at[k] = bytes;
    *list = (texts){count, at};
    return CLARION_OK;
}

/* An attribute of a type that no operator here uses keeps only its name. */
static clarion_status read_attribute(graph *g, const OrtOpAttr *source, attribute *a)
{
    const char *name;
    OrtOpAttrType type;
    ORT_TRY(OpAttr_GetName(source, &name));
    a->name = arena_copy_text(&g->arena, name);
    if (!a->name)
        return OUT_OF_MEMORY();
    if (from_ort(ort->OpAttr_GetType(source, &type)) != CLARION_OK)
        return CLARION_OK;
    if (type == ORT_OP_ATTR_TENSOR)
        return read_tensor_attribute(source, a);
    if (type != ORT_OP_ATTR_INT && type != ORT_OP_ATTR_INTS && type != ORT_OP_ATTR_FLOAT &&
        type != ORT_OP_ATTR_FLOATS && type != ORT_OP_ATTR_STRING && type != ORT_OP_ATTR_STRINGS)
        return CLARION_OK;

    void *bytes;
    size_t size;
    TRY(read_bytes(g, source, type, &bytes, &size));
    if (type == ORT_OP_ATTR_STRINGS)
        return split_texts(g, bytes, size, &a->texts);
    if (type == ORT_OP_ATTR_STRING)
        a->text = bytes;
    else if (type == ORT_OP_ATTR_INTS)
        a->integers = (integers){size / sizeof(int64_t), bytes};
    else if (type == ORT_OP_ATTR_FLOATS)
        a->reals = (reals){size / sizeof(float), bytes};
    else if (size)
        a->number = scalar_load(type == ORT_OP_ATTR_INT ? CLARION_I64 : CLARION_F32, bytes);
    return CLARION_OK;
}

static clarion_status import_attributes(importer *im, const OrtNode *source, node *n)
{
    size_t count;
    ORT_TRY(Node_GetNumAttributes(source, &count));
    const OrtOpAttr **sources = ARENA_NEW(&im->scratch, const OrtOpAttr *, count);
    if (!sources)
        return OUT_OF_MEMORY();
    ORT_TRY(Node_GetAttributes(source, sources, count));
    for (size_t k = 0; k < count; k++) {
        attribute a = {0};
        TRY(read_attribute(im->graph, sources[k], &a));
        TRY(node_set_attribute(im->graph, n, a));
    }
    return CLARION_OK;
}

/* NULL if memory ran out. */
static const char *qualified_type(graph *g, const char *domain, const char *type)
{
    if (!*domain || strcmp(domain, "ai.onnx") == 0)
        return arena_copy_text(&g->arena, type);
    size_t size = strlen(domain) + strlen(type) + sizeof ".";
    char *text = ARENA_NEW(&g->arena, char, size);
    if (text)
        (void)snprintf(text, size, "%s.%s", domain, type);
    return text;
}

static clarion_status import_identity(graph *g, const OrtNode *source, node *n)
{
    const char *name, *domain, *type, *provider;
    ORT_TRY(Node_GetName(source, &name));
    ORT_TRY(Node_GetDomain(source, &domain));
    ORT_TRY(Node_GetOperatorType(source, &type));
    ORT_TRY(Node_GetSinceVersion(source, &n->version));
    ORT_TRY(Node_GetEpName(source, &provider));
    n->is_taken = provider && *provider;
    n->name = arena_copy_text(&g->arena, name);
    n->type = qualified_type(g, domain, type);
    return n->name && n->type ? CLARION_OK : OUT_OF_MEMORY();
}

/*
 * The passes know a node by its first output. If the model omits that and names a later one, as it
 * may for an LSTM, a value that nothing uses stands in.
 */
static clarion_status supply_first_output(graph *g, node *n)
{
    for (size_t k = 1; k < n->output_count && !n->outputs[0]; k++) {
        const value *named = n->outputs[k];
        if (!named)
            continue;
        value *v = ARENA_NEW(&g->arena, value, 1);
        if (!v)
            return OUT_OF_MEMORY();
        *v = (value){.name = named->name, .index = g->value_count, .dtype = named->dtype};
        n->outputs[0] = g->values[g->value_count++] = v;
    }
    return CLARION_OK;
}

static clarion_status import_node(importer *im, const OrtNode *source)
{
    graph *g = im->graph;
    node *n = ARENA_NEW(&g->arena, node, 1);
    if (!n)
        return OUT_OF_MEMORY();
    g->nodes[g->node_count++] = n;
    TRY(import_identity(g, source, n));
    TRY(import_port(im, source, PORT(Inputs), &n->inputs, &n->input_count));
    TRY(import_port(im, source, PORT(ImplicitInputs), &n->inputs, &n->input_count));
    TRY(import_port(im, source, PORT(Outputs), &n->outputs, &n->output_count));
    TRY(supply_first_output(g, n));
    for (size_t k = 0; k < n->output_count; k++) {
        if (!n->outputs[k])
            continue;
        n->outputs[k]->producer = n;
        /* Exporters may leave nodes without names. */
        if (!*n->name)
            n->name = n->outputs[k]->name;
    }
    return import_attributes(im, source, n);
}

/* Make room for as many values as the nodes mention. */
static clarion_status reserve_values(importer *im, size_t node_count)
{
    const port ports[] = {PORT(Inputs), PORT(ImplicitInputs), PORT(Outputs)};
    size_t mentions = 0;
    for (size_t i = 0; i < node_count; i++) {
        for (size_t k = 0; k < COUNT_OF(ports); k++) {
            size_t count;
            TRY(from_ort(ports[k].count(im->sources[i], &count)));
            mentions += count;
        }
    }
    im->table_size = 2 * mentions + 1;
    im->by_name = ARENA_NEW(&im->scratch, value *, im->table_size);
    im->graph->values = ARENA_NEW(&im->graph->arena, value *, mentions);
    return im->by_name && im->graph->values ? CLARION_OK : OUT_OF_MEMORY();
}

clarion_status import_graph(importer *im, const OrtGraph *source, graph *g)
{
    *im = (importer){.graph = g};
    size_t count;
    ORT_TRY(Graph_GetNumNodes(source, &count));
    im->sources = ARENA_NEW(&im->scratch, const OrtNode *, count);
    g->nodes = ARENA_NEW(&g->arena, node *, count);
    if (!im->sources || !g->nodes)
        return OUT_OF_MEMORY();
    ORT_TRY(Graph_GetNodes(source, im->sources, count));
    TRY(reserve_values(im, count));
    for (size_t i = 0; i < count; i++)
        TRY(import_node(im, im->sources[i]));
    return CLARION_OK;
}

static clarion_status find_port(importer *im, const OrtNode *fused, port p, value_list *list)
{
    const OrtValueInfo **infos;
    TRY(list_port(im, fused, p, &infos, &list->count));
    list->at = ARENA_NEW(&im->graph->arena, value *, list->count);
    if (!list->at)
        return OUT_OF_MEMORY();
    for (size_t k = 0; k < list->count; k++) {
        const char *name;
        ORT_TRY(GetValueInfoName(infos[k], &name));
        list->at[k] = *find_entry(im, name);
        if (!list->at[k])
            return REFUSE(CLARION_ERR_VALUE, "no node of the partition mentions '%s'", name);
    }
    return CLARION_OK;
}

static clarion_status import_edges(importer *im, const OrtNode *fused)
{
    graph *g = im->graph;
    TRY(find_port(im, fused, PORT(Inputs), &g->inputs));
    TRY(find_port(im, fused, PORT(Outputs), &g->outputs));
    for (size_t k = 0; k < g->outputs.count; k++)
        g->outputs.at[k]->is_output = true;
    return CLARION_OK;
}

void import_clear(importer *im)
{
    arena_clear(&im->scratch);
}

clarion_status import_partition(const OrtGraph *source, const OrtNode *fused, graph *g)
{
    importer im;
    clarion_status status = import_graph(&im, source, g);
    if (status == CLARION_OK)
        status = import_edges(&im, fused);
    import_clear(&im);
    return status;
}
