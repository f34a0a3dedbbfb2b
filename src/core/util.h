/* Small helpers that every part of the project uses. */
#ifndef CORE_UTIL_H
#define CORE_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_argument)                                                  \
    __attribute__((format(printf, format_index, first_argument)))

/* Return a failed status to the caller. Only for functions that hold nothing to release. */
#define TRY(expression)                                                                            \
    do {                                                                                           \
        clarion_status try_status = (expression);                                                  \
        if (try_status != CLARION_OK)                                                              \
            return try_status;                                                                     \
    } while (0)

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t abs_i64(int64_t a)
{
    return a < 0 ? -a : a;
}

/* For a >= 0 and b > 0. */
static inline int64_t divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return divide_up(a, multiple) * multiple;
}

/* The greatest power of two that is at most `a`, or 1. */
static inline int64_t floor_power_of_two(int64_t a)
{
    return a < 1 ? 1 : (int64_t)1 << (63 - __builtin_clzll((uint64_t)a));
}

/* The least power of two that is at least `a`. */
static inline int64_t ceil_power_of_two(int64_t a)
{
    return a <= 1 ? 1 : 2 * floor_power_of_two(a - 1);
}

/*
 * Fill in a caller's struct, which starts with its size and may be of another release. Copy what
 * both `report` and the `size` bytes at `known` have room for. The report's size becomes that, so
 * that CLARION_HAS_FIELD() shows a newer caller which of its fields were left unset.
 */
static inline void report_fill(void *report, const void *known, size_t size)
{
    size_t room = *(const size_t *)report;
    size_t filled = room < size ? room : size;
    memcpy(report, known, filled);
    memcpy(report, &filled, sizeof filled);
}

#endif
