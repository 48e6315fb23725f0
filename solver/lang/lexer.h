/* Tokens of the expression language, one at a time. */
#ifndef SG_LEXER_H
#define SG_LEXER_H

#include "solver/lang/scope.h"

typedef enum sg_token {
    SG_T_END,
    SG_T_NAME,
    SG_T_INTEGER,
    SG_T_REAL,
    SG_T_STRING,
    SG_T_OPEN,
    SG_T_CLOSE,
    SG_T_OPEN_SQUARE,
    SG_T_CLOSE_SQUARE,
    SG_T_OPEN_CURLY,
    SG_T_CLOSE_CURLY,
    SG_T_COMMA,
    SG_T_DOT,
    SG_T_ASSIGN,
    SG_T_TILDE,
    SG_T_IF,
    SG_T_ELSE,
    SG_T_TRUE,
    SG_T_FALSE,
    SG_T_OR,
    SG_T_AND,
    SG_T_NOT,
    SG_T_IN,
    SG_T_EQ,
    SG_T_NE,
    SG_T_LT,
    SG_T_LE,
    SG_T_GT,
    SG_T_GE,
    SG_T_BAR,
    SG_T_CARET,
    SG_T_AMPERSAND,
    SG_T_SHIFT_LEFT,
    SG_T_SHIFT_RIGHT,
    SG_T_PLUS,
    SG_T_MINUS,
    SG_T_STAR,
    SG_T_SLASH,
    SG_T_TWO_SLASHES,
    SG_T_PERCENT,
    SG_T_POWER,
    SG_T_CEILDIV,
    SG_T_QUESTION,
    SG_T_COLON,
    SG_TOKEN_COUNT,
} sg_token;

typedef struct sg_lexer {
    sg_work *work;
    const char *text;
    sg_dialect dialect;

    sg_token token;
    const char *start, *end; /* of the token */
    const char *passed;      /* the end of the token before it */
    sg_int integer;
    double real;
    const char *string; /* without its quotes and escapes */
} sg_lexer;

/* Reads the token that follows `end`. */
void sg_lexer_advance(sg_lexer *lexer);

static inline bool sg_lexer_accept(sg_lexer *lexer, sg_token token) {
    if (lexer->token != token)
        return false;
    sg_lexer_advance(lexer);
    return true;
}

/* Passes the token, or fails and says that `description` was expected. */
void sg_lexer_expect(sg_lexer *lexer, sg_token token, const char *description);
_Noreturn void sg_lexer_expected(sg_lexer *lexer, const char *description);

/* Fails with the column of `place`. The suggestion may be NULL. */
_Noreturn void sg_lexer_fail(sg_lexer *lexer, sg_status status, const char *place,
                             const char *message, const char *suggestion);

/* The same without failing, so that the caller can add to the error. */
void sg_lexer_describe(sg_lexer *lexer, sg_status status, const char *place, const char *message,
                       const char *suggestion);

/* Whether the token is this name. */
bool sg_lexer_at(const sg_lexer *lexer, const char *name);

/* Whether the text is one name, and no keyword. */
bool sg_is_identifier(const char *text);

#endif
