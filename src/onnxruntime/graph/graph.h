/* The provider's own copy of an ONNX graph, which the passes rewrite into a plan. */
#ifndef ONNXRUNTIME_GRAPH_GRAPH_H
#define ONNXRUNTIME_GRAPH_GRAPH_H

#include "core/layout.h"
#include "core/scalar.h"
#include "onnxruntime/base/arena.h"
#include "onnxruntime/base/digest.h"
#include "onnxruntime/base/failure.h"

/* Shape arithmetic runs on the host, so that no shape has to wait for the device. */
typedef enum location { ON_DEVICE, ON_HOST, LOCATION_COUNT } location;

/* The type of one of ONNX Runtime's contrib operators. */
#define MICROSOFT(type) "com.microsoft." type

typedef struct layer layer;
typedef struct node node;
typedef struct operator_row operator_row;
typedef struct random_stream random_stream;

typedef struct value {
    const char *name;
    size_t index;        /* In the graph's values. */
    clarion_dtype dtype; /* NONE if it is no tensor that Clarion can hold. */
    bool has_rank;
    shape shape; /* As far as the model says: a size is negative if only a run can tell. */
    bool is_constant;
    const void *data; /* A constant's elements. ONNX Runtime takes them back after compiling. */
    bool is_mapped;   /* They are in a file of their own, which it has mapped. */
    bool is_4_bit;    /* They are int4 or uint4, two in a byte. The dtype is then i8 or u8. */
    bool has_digest;
    digest digest, bytes_digest; /* See value_digest(). */
    node *producer;

    bool is_widened; /* An f16 or bf16 value that is stored as f32. */
    bool is_output;
    size_t uses;                 /* By nodes, and one more for an output. */
    bool wanted[LOCATION_COUNT]; /* Where its elements are used. */
    const node *last_user;       /* A run releases the value after this node. */
} value;

typedef struct value_list {
    size_t count;
    value **at;
} value_list;

typedef struct integers {
    size_t count;
    const int64_t *at;
} integers;

typedef struct reals {
    size_t count;
    const float *at;
} reals;

typedef struct texts {
    size_t count;
    const char *const *at;
} texts;

/* An attribute's value is text, a number, or one of the lists. */
typedef struct attribute {
    const struct attribute *next;
    const char *name;
    const char *text;
    integers integers;
    reals reals;
    texts texts;
    clarion_scalar number;
} attribute;

struct node {
    const char *name;
    const char *type; /* Outside ONNX's own domain it is qualified, as in "com.microsoft.Gelu". */
    int version;      /* The opset in which its definition appeared. */
    bool is_taken;    /* By another provider. */
    const attribute *attributes;
    value **inputs; /* An absent input or output is NULL. A subgraph's captures count as inputs. */
    size_t input_count;
    value **outputs;
    size_t output_count;

    const operator_row *row; /* NULL if Clarion does not run it. */
    location location;
    layer *layer;
    const clarion_packed_weight *packed; /* See operator_packs(). The weight store owns it. */
    clarion_expression *expression;
    random_stream *stream; /* If its row draws random numbers. */
};

typedef struct graph {
    arena arena;
    node **nodes; /* Each comes after those that it depends on. */
    size_t node_count;
    value **values;
    size_t value_count;
    value_list inputs; /* These two are a partition's, in the order that ONNX Runtime gives them. */
    value_list outputs;
} graph;

/* Free a graph and whatever its nodes hold. It may be half built. */
void graph_clear(graph *g);

/*
 * Fill the empty graph `copy` from one that no pass has changed. Names and attributes stay the
 * original's, which must outlive it. Whatever the outcome, clear `copy` afterwards.
 */
clarion_status graph_copy(graph *copy, const graph *original);

/* Drop the nodes that no output depends on, and count each value's uses. */
void graph_prune(graph *g);

/*
 * Put a new node at this position in the order. It has one output, and as yet no type or inputs.
 * Both go by `name`, which is not copied.
 */
clarion_status graph_insert_node(graph *g, size_t position, const char *name, clarion_dtype dtype,
                                 node **inserted);

/* Where `n` is in the order. The search goes backward from `last`. */
size_t graph_position_of(const graph *g, const node *n, size_t last);

/* NULL if it is absent. */
static inline value *node_input(const node *n, size_t k)
{
    return k < n->input_count ? n->inputs[k] : NULL;
}

static inline bool node_has_output(const node *n, size_t k)
{
    return k < n->output_count && n->outputs[k];
}

bool node_is(const node *n, const char *type);

/* Give `n` a copy of these inputs instead of its own. */
clarion_status node_set_inputs(graph *g, node *n, value *const *inputs, size_t count);

/* Add an attribute, which hides any other of its name. Its name and its text are not copied. */
clarion_status node_set_attribute(graph *g, node *n, attribute a);

/* NULL if the node has none of this name. */
const attribute *node_attribute(const node *n, const char *name);

int64_t attribute_int(const node *n, const char *name, int64_t preset);
double attribute_real(const node *n, const char *name, double preset);
/* Each is empty if it is absent. */
integers attribute_integers(const node *n, const char *name);
reals attribute_reals(const node *n, const char *name);
texts attribute_texts(const node *n, const char *name);
/* Whether it is present and has this text, or is an integer that is written so. */
bool attribute_is(const node *n, const char *name, const char *text);

static inline int64_t integer_or(integers list, size_t k, int64_t preset)
{
    return k < list.count ? list.at[k] : preset;
}

/* Whether a node needs the elements of `v`, and not only its shape. */
static inline bool value_is_wanted(const value *v)
{
    return v->wanted[ON_DEVICE] || v->wanted[ON_HOST];
}

/* Whether each run has to bring this input of a graph. */
static inline bool value_is_fed(const value *input)
{
    return !input->is_constant && input->uses > 0;
}

/* The dtype of the tensors that hold `v` during a run. */
static inline clarion_dtype stored_dtype(const value *v)
{
    return v->is_widened ? CLARION_F32 : v->dtype;
}

/* Replace a node's result by a constant. `data` is not copied. */
void value_make_constant(value *v, shape s, const void *data);

/* The value of a constant with one element; otherwise a scalar of kind NONE. */
clarion_scalar value_element(const value *v);

/* The same, but only for rank 0, which cannot change a shape by broadcasting. */
clarion_scalar value_number(const value *v);

/* The size of a constant's elements. */
size_t value_bytes(const value *v);

/* The hash of a constant's dtype, shape and elements. It is computed once. */
const digest *value_digest(value *v);

/* The same, for a constant whose elements are unlikely to be read again. */
const digest *value_digest_and_page_out(value *v);

/* The hash of its bytes alone. */
const digest *value_bytes_digest(value *v);

/* A mapped constant is read in chunks, so that it is never resident beside its copy. */
enum { CHUNK_BYTES = 8 << 20 };

/* Say that a constant has been copied, so that its mapped pages need not stay in memory. */
void value_page_out(const value *v);

/* The same for some of its bytes. */
void value_page_out_part(const value *v, size_t offset, size_t bytes);

#endif
