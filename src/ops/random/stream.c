#include "ops/random/stream.h"

#include <math.h>

#include "core/scalar.h"

enum { WORDS = 4, ROUNDS = 10 };

clarion_status check_probability(double p)
{
    if (!(p >= 0 && p <= 1))
        return REFUSE(CLARION_ERR_VALUE, "p is %s, but must be from 0 to 1",
                      format_scalar(clarion_scalar_float(p)).text);
    return CLARION_OK;
}

uint32_t threshold_of(double p)
{
    return (uint32_t)ceil(p * 0x1p24);
}

double rounded_to(clarion_dtype dtype, double value)
{
    return scalar_cast(clarion_scalar_float(value), dtype).real;
}

/*
 * Philox4x32-10 in i64, where the product of two words wraps to the right bits. Words 0 and 2 are
 * kept within 32 bits; the high halves of the other two mean nothing.
 */
static void start_counters(rule *r, clarion_tensor **w, uint64_t first, const shape *counters)
{
    clarion_tensor *i = rule_iota(r, counters);
    clarion_tensor *offset = rule_int(r, (int64_t)first);
    rule_store(r, w, WORDS,
               RULE_FORMULA("low = offset + i;"
                            "carry = shift_right(bitwise_and(offset, bitwise_not(low)), 63);"
                            "bitwise_and(low, 4294967295), shift_right(low, 32), -carry, i * 0",
                            offset, i));
}

static void run_round(rule *r, clarion_tensor **w, uint64_t seed, uint32_t round)
{
    clarion_tensor *w0 = w[0], *w1 = w[1], *w2 = w[2], *w3 = w[3];
    clarion_tensor *k0 = rule_int(r, (uint32_t)((uint32_t)seed + round * 0x9E3779B9U));
    clarion_tensor *k1 = rule_int(r, (uint32_t)((uint32_t)(seed >> 32) + round * 0xBB67AE85U));
    rule_store(r, w, WORDS,
               RULE_FORMULA("a = w0 * 3528531795; b = w2 * 3449720151;"
                            "c = bitwise_xor(bitwise_xor(shift_right(b, 32), w1), k0);"
                            "d = bitwise_xor(bitwise_xor(shift_right(a, 32), w3), k1);"
                            "bitwise_and(c, 4294967295), b, bitwise_and(d, 4294967295), a",
                            w0, w1, w2, w3, k0, k1));
}

static clarion_status fill_with_draws(clarion_device *device, clarion_tensor *draws, uint64_t seed,
                                      uint64_t offset)
{
    shape counters = {1, {tensor_shape(draws)->sizes[0] / WORDS}};
    rule r = rule_begin(device);
    clarion_tensor *w[WORDS];
    for (size_t k = 0; k < WORDS; k++)
        w[k] = rule_create(&r, CLARION_I64, &counters);
    start_counters(&r, w, offset, &counters);
    for (uint32_t round = 0; round < ROUNDS; round++)
        run_round(&r, w, seed, round);

    for (int64_t k = 0; k < WORDS; k++) {
        clarion_tensor *word = w[k];
        clarion_tensor *column = rule_view(&r, draws, &(layout){counters, {WORDS}, k});
        RULE_STORE(&r, column, "bitwise_and(shift_right(word, 8), 16777215)", word);
    }
    return rule_end(&r);
}

clarion_tensor *rule_draws(rule *r, uint64_t seed, uint64_t offset, int64_t count)
{
    clarion_tensor *draws = rule_create(r, CLARION_I64, &(shape){1, {round_up(count, WORDS)}});
    RULE_STEP(r, fill_with_draws(r->device, draws, seed, offset));
    return draws;
}

clarion_tensor *rule_leading(rule *r, clarion_tensor *t, const shape *s)
{
    layout leading = layout_row_major(s);
    return rule_view(r, t, &leading);
}
