/*
 * A chain grows backward from its last node. An elementwise node joins if all uses of its result
 * are in that chain, so that only the last node's result is ever stored.
 */
#include "onnxruntime/ops/formula.h"
#include "onnxruntime/passes/fusion.h"

/* This many nodes stay within an expression's limits, even with the longest formula. */
enum { MAX_MEMBERS = 12 };

typedef struct chain {
    node *members[MAX_MEMBERS]; /* The last node comes first. */
    size_t count;
    size_t inputs; /* An upper bound. */
} chain;

/* How the nodes visited so far use a value. */
typedef struct demand {
    chain *chain; /* The chain of the user that was visited last. */
    size_t uses;  /* By that chain, since the last use by another. */
} demand;

/* Whether `v` is known to be broadcast to `to`. Fused, it would be computed again for each copy. */
static bool is_broadcast(const value *v, const value *to)
{
    if (!v->has_rank || !to->has_rank)
        return false;
    for (size_t d = 1; d <= to->shape.rank; d++) {
        int64_t size = d <= v->shape.rank ? v->shape.sizes[v->shape.rank - d] : 1;
        if (size == 1 && to->shape.sizes[to->shape.rank - d] != 1)
            return true;
    }
    return false;
}

static bool can_join(const node *n, const demand *d)
{
    const chain *c = d->chain;
    return c && d->uses == n->outputs[0]->uses && c->count < MAX_MEMBERS &&
           c->inputs + n->input_count - 1 <= FORMULA_MAX_INPUTS &&
           n->location == c->members[0]->location &&
           !is_broadcast(n->outputs[0], c->members[0]->outputs[0]);
}

static void join(chain *c, node *n, demand *demands)
{
    c->inputs += n->input_count - (c->count > 0);
    c->members[c->count++] = n;
    for (size_t k = 0; k < n->input_count; k++) {
        if (!n->inputs[k])
            continue;
        demand *d = &demands[n->inputs[k]->index];
        *d = (demand){c, d->chain == c ? d->uses + 1 : 1};
    }
}

static clarion_status install(graph *g, const chain *c)
{
    formula_text f = {0};
    for (size_t k = c->count; k-- > 0;)
        formula_define(&f, c->members[k]);
    return formula_install(&f, g, c->members[0]);
}

static clarion_status build_chains(graph *g, arena *scratch)
{
    demand *demands = ARENA_NEW(scratch, demand, g->value_count);
    chain *chains = ARENA_NEW(scratch, chain, g->node_count);
    if (!demands || !chains)
        return OUT_OF_MEMORY();
    size_t count = 0;
    for (size_t i = g->node_count; i-- > 0;) {
        node *n = g->nodes[i];
        const demand *d = &demands[n->outputs[0]->index];
        if (n->row->formula)
            join(can_join(n, d) ? d->chain : &chains[count++], n, demands);
    }
    for (size_t k = 0; k < count; k++)
        TRY(install(g, &chains[k]));
    return CLARION_OK;
}

clarion_status fuse_chains(graph *g)
{
    arena scratch = {0};
    clarion_status status = build_chains(g, &scratch);
    arena_clear(&scratch);
    graph_prune(g);
    return status;
}
