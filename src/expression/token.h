/* The tokens of an expression's text. */
#ifndef EXPRESSION_TOKEN_H
#define EXPRESSION_TOKEN_H

#include "expression/expression.h"

typedef enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_BIG_INTEGER, /* Digits that i64 cannot hold. `number` is not set. */
    TOKEN_SYMBOL
} token_kind;

typedef struct token {
    token_kind kind;
    const char *start;
    const char *end;
    char text[MAX_NAME_LENGTH + 1]; /* Cut short if it is a long number. */
    clarion_scalar number;          /* true, false, inf and nan are numbers too. */
} token;

/* Read the first token at or after `at`. `start` is set after a failure too. */
clarion_status token_read(const char *at, token *t);

bool token_is(const token *t, const char *symbol);

#endif
