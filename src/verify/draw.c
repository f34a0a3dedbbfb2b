#include "verify/draw.h"

#include <float.h>
#include <math.h>

#include "verify/judge.h"

int64_t draw_size(verify_case *c, int64_t most)
{
    int64_t size;
    switch (random_between(&c->random, 0, 3)) {
    case 0:
        size = random_between(&c->random, 1, 5);
        break;
    case 1:
        size = floor_power_of_two(random_between(&c->random, 1, most));
        size += random_between(&c->random, -1, 1);
        break;
    case 2:
        size = (int64_t)pow((double)most, random_real(&c->random, 0, 1));
        break;
    default:
        size = random_between(&c->random, 1, most);
        break;
    }
    return max_i64(1, min_i64(size, most));
}

shape draw_filled_shape(verify_case *c, size_t min_rank, size_t max_rank, int64_t most)
{
    /* Most tensors have few axes, so the limit is seldom in reach. */
    int64_t highest = (int64_t)max_rank;
    if (!random_one_in(&c->random, 8))
        highest = min_i64(highest, (int64_t)min_rank + 4);
    shape s = {.rank = (size_t)random_between(&c->random, (int64_t)min_rank, highest)};

    /* Each size is at most an equal share of the elements left, and goes to a random axis. */
    for (size_t done = 0; done < s.rank; done++) {
        double share = pow((double)most, 1 / (double)(s.rank - done));
        int64_t size = draw_size(c, min_i64(most, (int64_t)share + 1));
        size_t axis = (size_t)random_between(&c->random, 0, (int64_t)done);
        s.sizes[done] = s.sizes[axis];
        s.sizes[axis] = size;
        most /= size;
    }
    return s;
}

shape draw_shape(verify_case *c, size_t min_rank, size_t max_rank, int64_t most)
{
    shape s = draw_filled_shape(c, min_rank, max_rank, most);
    if (s.rank > 0 && random_one_in(&c->random, 12))
        s.sizes[random_between(&c->random, 0, (int64_t)s.rank - 1)] = 0;
    return s;
}

shape draw_broadcast_shape(verify_case *c, const shape *to)
{
    size_t dropped = 0;
    if (random_one_in(&c->random, 2))
        dropped = (size_t)random_between(&c->random, 0, (int64_t)to->rank);
    shape s = {.rank = to->rank - dropped};
    for (size_t axis = 0; axis < s.rank; axis++)
        s.sizes[axis] = random_one_in(&c->random, 3) ? 1 : to->sizes[dropped + axis];
    return s;
}

int64_t draw_axis(verify_case *c, size_t rank)
{
    int64_t count = max_i64((int64_t)rank, 1);
    return random_between(&c->random, -count, count - 1);
}

clarion_dtype draw_dtype(verify_case *c, clarion_dtype_set set)
{
    set &= c->device_dtypes & DTYPES_ALL;
    while (set) {
        clarion_dtype dtype = (clarion_dtype)random_between(&c->random, DTYPE_FIRST, DTYPE_LAST);
        if (dtype_in(dtype, set))
            return dtype;
    }
    return c->plan.dtype;
}

static const double special_floats[] = {
    0,  0.5,  1,   1.5,   2,   2.5, 3,      6,      0.1,      1e-5,
    20, 88.5, 104, 255.5, 256, 710, 0x1p31, 0x1p63, INFINITY,
};

static const int64_t special_integers[] = {
    0, 1, -1, 2, -2, 3, -3, 7, -7, 8, 15, 16, 31, 32, 63, 64, 255, 256, 0x1000001, 0x20000000000001,
};

enum { FORMAT_LIMITS = 3, SIGNED_FLOATS = 2 * (COUNT_OF(special_floats) + FORMAT_LIMITS) };

int64_t special_count(clarion_dtype dtype)
{
    if (dtype == CLARION_BOOL)
        return 2;
    return dtype_in(dtype, DTYPES_INT) ? (int64_t)COUNT_OF(special_integers) + 3
                                       : SIGNED_FLOATS + 1;
}

static double special_float(clarion_dtype dtype, int64_t position)
{
    if (position >= SIGNED_FLOATS)
        return NAN;
    const double limits[FORMAT_LIMITS] = {spacing_at(dtype, 0), least_normal(dtype),
                                          greatest_finite(dtype)};
    size_t at = (size_t)position / 2;
    double magnitude = at < FORMAT_LIMITS ? limits[at] : special_floats[at - FORMAT_LIMITS];
    return position % 2 ? -magnitude : magnitude;
}

static int64_t special_integer(clarion_dtype dtype, size_t position)
{
    if (position < COUNT_OF(special_integers))
        return special_integers[position];
    int64_t greatest = INT64_MAX >> (64 - 8 * dtype_size(dtype));
    const int64_t limits[] = {greatest, -greatest, -greatest - 1};
    return limits[(position - COUNT_OF(special_integers)) % COUNT_OF(limits)];
}

double unless_flushed(const verify_case *c, double value, clarion_dtype dtype)
{
    bool flushes = !c->denormals && dtype_compute(dtype_part(dtype)) == CLARION_F32;
    return flushes && fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

/* `value` as an element that this device can be given. */
static clarion_scalar admit(const verify_case *c, clarion_scalar value, clarion_dtype dtype)
{
    value = scalar_cast(value, dtype);
    value.real = unless_flushed(c, value.real, dtype);
    value.imag = unless_flushed(c, value.imag, dtype);
    return value;
}

clarion_scalar special_value(const verify_case *c, clarion_dtype dtype, int64_t position)
{
    if (dtype_in(dtype, DTYPES_BITS))
        return admit(c, clarion_scalar_int(special_integer(dtype, (size_t)position)), dtype);
    double real = special_float(dtype, position);
    double imag = special_float(dtype, (7 * position + 6) % special_count(dtype));
    return admit(c, clarion_scalar_complex(real, imag), dtype);
}

/* For any dtype but a complex one. */
static clarion_scalar draw_part(verify_case *c, clarion_dtype dtype)
{
    rng *r = &c->random;
    uint64_t bits = random_bits(r);
    if (dtype == CLARION_BOOL)
        return clarion_scalar_bool(bits & 1);
    switch (random_between(r, 0, 7)) {
    case 0:
        return special_value(c, dtype, random_between(r, 0, special_count(dtype) - 1));
    case 1:
    case 2:
        return scalar_load(dtype, &bits);
    case 3:
        return clarion_scalar_int(random_between(r, -70, 70));
    case 4:
        return clarion_scalar_float(random_real(r, -1, 1) * ldexp(1, (int)(bits % 40) - 28));
    case 5:
        return clarion_scalar_float(random_real(r, -110, 110));
    default:
        return clarion_scalar_float(random_real(r, -6, 6));
    }
}

clarion_scalar draw_value(verify_case *c, clarion_dtype dtype)
{
    clarion_scalar value = draw_part(c, dtype_part(dtype));
    if (dtype_in(dtype, DTYPES_COMPLEX)) {
        double imag = scalar_real(draw_part(c, dtype_part(dtype)));
        value = clarion_scalar_complex(scalar_real(value), imag);
    }
    return admit(c, value, dtype);
}

void fill_anything(verify_case *c, const host_tensor *t)
{
    for (int64_t i = 0; i < t->count; i++)
        host_set(t, i, draw_value(c, t->dtype));
}

void fill_uniform(verify_case *c, const host_tensor *t, double low, double high)
{
    for (int64_t i = 0; i < t->count; i++) {
        if (dtype_in(t->dtype, DTYPES_BITS)) {
            int64_t value = random_between(&c->random, (int64_t)low, (int64_t)high);
            host_set(t, i, clarion_scalar_int(value));
            continue;
        }
        double real = unless_flushed(c, random_real(&c->random, low, high), t->dtype);
        double imag = unless_flushed(c, random_real(&c->random, low, high), t->dtype);
        host_set(t, i, clarion_scalar_complex(real, imag));
    }
}

void sprinkle(verify_case *c, const host_tensor *t, int64_t count, double value)
{
    for (int64_t i = 0; i < count && t->count > 0; i++)
        host_set_real(t, random_between(&c->random, 0, t->count - 1), value);
}

void sprinkle_non_finite(verify_case *c, const host_tensor *t)
{
    static const double values[] = {INFINITY, -INFINITY, NAN};
    if (dtype_in(t->dtype, DTYPES_BITS) || !random_one_in(&c->random, 4))
        return;
    for (int64_t left = random_between(&c->random, 1, 3); left > 0; left--)
        sprinkle(c, t, 1, RANDOM_PICK(&c->random, values));
}

host_tensor *add_anything(verify_case *c, clarion_dtype dtype, const shape *s)
{
    host_tensor *t = case_add_input(c, dtype, s);
    fill_anything(c, t);
    return t;
}
