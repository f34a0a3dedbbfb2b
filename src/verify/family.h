/* How a family of ops plugs into the verifier. */
#ifndef VERIFY_FAMILY_H
#define VERIFY_FAMILY_H

#include "verify/draw.h"
#include "verify/judge.h"
#include "verify/run.h"
#include "verify/selftest.h"

/* What a family sees when it gives bounds. */
typedef struct bound_query {
    verify_case *c;            /* The case after `widen`. Its plan is still the original one. */
    const case_results *exact; /* What the reference made of that. */
    size_t output;             /* The output in question, */
    clarion_dtype dtype;       /* and its dtype on the device. */
    clarion_device *reference;
} bound_query;

typedef struct verify_family {
    /* Variants count from 0. Those that an op lacks have the depth VERIFY_NEVER. */
    unsigned variant_count;

    /* The least depth at which the plan runs. NULL means standard_depth(). */
    verify_depth (*depth)(const verify_plan *plan, unsigned pass);

    /* Add inputs and attributes that make a valid call. All draws should share one program. */
    void (*draw)(verify_case *c);

    /*
     * Rewrite a copy of the case so that the reference's result is not rounded to the device's
     * dtype, usually with widen_floats(). `outputs` has the original's dtypes and shapes. NULL
     * leaves the case as it is, which suits exact ops.
     */
    void (*widen)(verify_case *c, const host_tensor *outputs);

    /*
     * For forms of a call that no slot takes, where the reference device would run the op's rule:
     * compute the widened case's results from the definition. False for any other form. May be
     * NULL.
     */
    bool (*define)(verify_case *c, case_results *exact);

    /* Fill in one bound for each element of an output. They start at zero. NULL means exact. */
    void (*bound)(const bound_query *query, verify_bound *bounds);

    /* For each output: if not 0, the input that it updates unless the caller gives a tensor. */
    size_t updates[MAX_CASE_OUTPUTS];
} verify_family;

/* Give an op of ops.def its family. Without this line the verifier does not link. */
#define VERIFY_OP(name, ...) const verify_family *const verifier_of_##name = __VA_ARGS__

#define CLARION_OP(symbol, name, ...) extern const verify_family *const verifier_of_##name;
#include <clarion/ops.def>

/* The family of every op of elementwise.def. */
extern const verify_family verify_elementwise;

/* NULL for an op of a libclarion that is newer than this verifier. */
const verify_family *family_find(const clarion_op_info *op);

/* The one dtype that a quick pass takes from `set`: in pass 0 f32, and later each op another. */
clarion_dtype quick_dtype(const clarion_op_info *op, clarion_dtype_set set, unsigned pass);

/* Whether the plan has the one that it takes from the op's own. */
bool is_quick_dtype(const verify_plan *plan, unsigned pass);

/*
 * Quick: variant 0, dense, in the quick dtype. Wide: variant 0, dense, in every dtype; and in the
 * quick dtype the other variants, and variant 0 strided. Exhaustive: all else.
 */
verify_depth standard_depth(const verify_plan *plan, unsigned pass);

/* The least depth at which the op's family runs the plan. */
verify_depth family_depth(const verify_plan *plan, unsigned pass);

/* Make every float input f64, and every complex one c128. */
void widen_floats(verify_case *c, const host_tensor *outputs);

/* The same, and the attribute out_dtype too if the case sets it. */
void widen_with_out_dtype(verify_case *c, const host_tensor *outputs);

/*
 * The output when the magnitudes of the float and complex inputs stand in for them. For an op that
 * sums products, that is the sum of its terms' magnitudes. `negated` is a bit mask of the inputs
 * that the op subtracts, which become negative. The result is empty if the call fails.
 */
host_tensor result_on_magnitudes(const bound_query *query, uint32_t negated);

/* The `bound` of an op that only moves elements. */
void bound_same_bits(const bound_query *query, verify_bound *bounds);

/* The bound of an elementwise op on floats, where `x` is its first input and `dy` its last. */
verify_bound elementwise_real_bound(clarion_op op, clarion_dtype dtype, double x, double dy,
                                    double exact);

#endif
