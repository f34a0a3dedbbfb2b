/* Host scalars: conversion to and from elements and text. None of it depends on the locale. */
#ifndef CORE_SCALAR_H
#define CORE_SCALAR_H

#include "core/dtype.h"

static inline bool scalar_is_valid(clarion_scalar value)
{
    return value.kind >= CLARION_SCALAR_BOOL && value.kind <= CLARION_SCALAR_COMPLEX;
}

/* The real part, rounded if it is an integer past 2^53. */
double scalar_real(clarion_scalar value);

/* Read one element, which need not be aligned. */
clarion_scalar scalar_load(clarion_dtype dtype, const void *element);

/* Write one element, converted as clarion_cast() does it. */
void scalar_store(clarion_scalar value, clarion_dtype dtype, void *element);

/* What `value` becomes as an element of `dtype`. */
clarion_scalar scalar_cast(clarion_scalar value, clarion_dtype dtype);

/* 16 if the number at the start of `text` has the prefix 0x, and else 10. */
int scalar_integer_base(const char *text);

/* As clarion_scalar_parse(). */
clarion_status scalar_parse(const char *text, clarion_scalar *value, clarion_message *error);

/* As scalar_parse(), for the number at the start of `text`. Sets `*end` to what follows it. */
clarion_status scalar_parse_prefix(const char *text, const char **end, clarion_scalar *value,
                                   clarion_message *error);

/* For messages: the shortest text that reads back as `value`. */
short_text format_scalar(clarion_scalar value);

#endif
