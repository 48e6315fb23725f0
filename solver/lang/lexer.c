#include "solver/lang/lexer.h"

#include "solver/base/text.h"

#include <string.h>

enum {
    LONGEST_QUOTED = 40
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool starts_name(char c) {
    return (unsigned char)((c | 0x20) - 'a') < 26 || c == '_' || (unsigned char)c >= 0x80;
}

static bool is_continuation_byte(char c) {
    return ((unsigned char)c & 0xC0) == 0x80;
}

static const char *end_of_name(const char *next) {
    while (starts_name(*next) || is_digit(*next))
        next++;
    return next;
}

static sg_token name_or_keyword(const char *name, size_t length) {
    static const struct {
        char text[7];
        uint8_t length;
        sg_token token;
    } keywords[] = {{"and", 3, SG_T_AND},   {"or", 2, SG_T_OR},      {"not", 3, SG_T_NOT},
                    {"if", 2, SG_T_IF},     {"else", 4, SG_T_ELSE},  {"in", 2, SG_T_IN},
                    {"True", 4, SG_T_TRUE}, {"False", 5, SG_T_FALSE}};
    if (length < 2 || name[1] < 'a')
        return SG_T_NAME;
    for (size_t i = 0; i < SG_COUNT_OF(keywords); i++)
        if (keywords[i].length == length && keywords[i].text[0] == name[0] &&
            memcmp(keywords[i].text, name, length) == 0)
            return keywords[i].token;
    return SG_T_NAME;
}

bool sg_is_identifier(const char *text) {
    const char *end = end_of_name(text);
    return starts_name(*text) && !*end && name_or_keyword(text, (size_t)(end - text)) == SG_T_NAME;
}

void sg_lexer_describe(sg_lexer *lexer, sg_status status, const char *place, const char *message,
                       const char *suggestion) {
    sg_work *work = lexer->work;
    size_t column = 1;
    for (const char *c = lexer->text; c < place; c++)
        column += !is_continuation_byte(*c);
    if (suggestion) { /* copied, because the scope that it is from may be rolled back */
        suggestion = sg_copy_string(work, &work->arena, suggestion, strlen(suggestion));
        message = sg_format(work, "%s; did you mean '%s'?", message, suggestion);
    }
    sg_describe_failure(work, status, "%s", message);
    work->error.expression = lexer->text;
    work->error.column = column;
    work->error.suggestion = suggestion;
}

void sg_lexer_fail(sg_lexer *lexer, sg_status status, const char *place, const char *message,
                   const char *suggestion) {
    sg_lexer_describe(lexer, status, place, message, suggestion);
    sg_fail_again(lexer->work);
}

bool sg_lexer_at(const sg_lexer *lexer, const char *name) {
    return lexer->token == SG_T_NAME && strlen(name) == (size_t)(lexer->end - lexer->start) &&
           memcmp(lexer->start, name, strlen(name)) == 0;
}

static sg_token mlir_operator(const sg_lexer *lexer) {
    return sg_lexer_at(lexer, "floordiv")  ? SG_T_TWO_SLASHES
           : sg_lexer_at(lexer, "ceildiv") ? SG_T_CEILDIV
           : sg_lexer_at(lexer, "mod")     ? SG_T_PERCENT
                                           : lexer->token;
}

/* Whether what cannot be read here is one of C's spellings. */
static bool looks_like_c(const sg_lexer *lexer) {
    const char *at = lexer->start, *suffix = at + strspn(at, "0123456789");
    size_t letters = strspn(suffix, "uUlL");
    return *at == '?' || (*at == '!' && at[1] != '=') || (*at == ':' && at[1] == ':') ||
           ((*at == '&' || *at == '|') && at > lexer->text && at[-1] == *at) ||
           (suffix > at && letters && end_of_name(suffix) == suffix + letters);
}

_Noreturn static void syntax_error(sg_lexer *lexer, const char *message) {
    const char *dialect = lexer->dialect != SG_C && looks_like_c(lexer) ? "c"
                          : mlir_operator(lexer) != lexer->token        ? "mlir"
                                                                        : NULL;
    if (dialect)
        message = sg_format(lexer->work, "%s; this looks like %s, which needs the dialect '%s'",
                            message, *dialect == 'c' ? "C" : "MLIR", dialect);
    sg_lexer_describe(lexer, SG_SYNTAX, lexer->start, message, NULL);
    lexer->work->error.dialect = dialect;
    sg_fail_again(lexer->work);
}

void sg_lexer_expected(sg_lexer *lexer, const char *description) {
    if (lexer->token == SG_T_END)
        syntax_error(lexer, sg_format(lexer->work, "expected %s, but the text ends", description));
    int length = lexer->end - lexer->start < LONGEST_QUOTED ? (int)(lexer->end - lexer->start)
                                                            : LONGEST_QUOTED;
    while (length && is_continuation_byte(lexer->start[length]))
        length--;
    syntax_error(lexer,
                 sg_format(lexer->work, "expected %s, but found '%.*s'%s", description, length,
                           lexer->start, lexer->token == SG_T_ASSIGN ? "; equality is '=='" : ""));
}

void sg_lexer_expect(sg_lexer *lexer, sg_token token, const char *description) {
    if (!sg_lexer_accept(lexer, token))
        sg_lexer_expected(lexer, description);
}

static double read_double(sg_lexer *lexer, const char *digits) {
    double value;
    if (!sg_double_parse(lexer->work, digits, &value))
        syntax_error(lexer, "this is not a number");
    return value;
}

static const char *end_of_digits(const char *next) {
    while (is_digit(*next) || (*next == '_' && is_digit(next[1]) && is_digit(next[-1])))
        next++;
    return next;
}

static int base_of(const char *number) {
    int letter = number[0] == '0' ? number[1] | 0x20 : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

/* Sets the token's kind and end. */
static void delimit_number(sg_lexer *lexer) {
    const char *end = end_of_digits(lexer->start), *whole_end = end;
    if (base_of(lexer->start) != 10)
        end = whole_end = end_of_name(end);
    else if (*end == '.')
        end = end_of_digits(end + 1);
    if ((*end | 0x20) == 'e') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (is_digit(*exponent))
            end = end_of_digits(exponent);
    }
    lexer->token = end == whole_end ? SG_T_INTEGER : SG_T_REAL;
    lexer->end = end;
    if (starts_name(*end) && name_or_keyword(end, (size_t)(end_of_name(end) - end)) == SG_T_NAME)
        syntax_error(lexer, "a name cannot follow a number directly; a product needs '*'");
}

static void read_any_number(sg_lexer *lexer) {
    delimit_number(lexer);
    int base = base_of(lexer->start);
    char *digits = sg_alloc(lexer->work, (size_t)(lexer->end - lexer->start) + 1);
    size_t count = 0;
    for (const char *c = lexer->start + (base == 10 ? 0 : 2); c < lexer->end; c++)
        if (*c != '_')
            digits[count++] = *c;
    digits[count] = '\0';
    if (lexer->token == SG_T_REAL)
        lexer->real = read_double(lexer, digits);
    else if (!sg_int_parse(lexer->work, digits, count, base, &lexer->integer))
        syntax_error(lexer, "this is not a number");
    else if (base == 10 && digits[0] == '0' && lexer->integer.small)
        syntax_error(lexer, "an integer cannot start with 0");
}

/* As the preprocessor does, this takes all that could be a number, and then reads it. */
static void read_c_number(sg_lexer *lexer) {
    sg_text text = {0};
    const char *next = lexer->start;
    bool is_hex = base_of(next) == 16;
    for (; starts_name(*next) || is_digit(*next) || *next == '.' || (*next == '\'' && next[1]) ||
           ((*next == '+' || *next == '-') && (next[-1] | 0x20) == (is_hex ? 'p' : 'e'));
         next++)
        if (*next != '\'')
            sg_text_add_bytes(lexer->work, &text, next, 1);
    lexer->end = next;
    lexer->token = strpbrk(text.data, is_hex ? ".pP" : ".eE") ? SG_T_REAL : SG_T_INTEGER;
    if (lexer->token == SG_T_REAL) {
        if (strchr("fFlL", text.data[text.length - 1]))
            syntax_error(lexer, "only doubles are modelled, so a float cannot have a suffix");
        lexer->real = read_double(lexer, text.data);
        return;
    }
    while (strchr("uUlLzZ", text.data[text.length - 1]))
        text.length--;
    int base = base_of(text.data);
    size_t prefix = base == 10 ? 0 : 2;
    if (!sg_int_parse(lexer->work, text.data + prefix, text.length - prefix,
                      base == 10 && text.data[0] == '0' ? 8 : base, &lexer->integer))
        syntax_error(lexer, "this is not a number");
}

static void read_number(sg_lexer *lexer) {
    enum {
        DIGITS_IN_A_WORD = 18
    };
    const char *next = lexer->start;
    int64_t value = 0;
    while (is_digit(*next) && next - lexer->start < DIGITS_IN_A_WORD)
        value = value * 10 + (*next++ - '0');
    if (is_digit(*next) || starts_name(*next) || *next == '.' || (value && *lexer->start == '0')) {
        read_any_number(lexer);
        return;
    }
    lexer->token = SG_T_INTEGER;
    lexer->integer = sg_int_of(value);
    lexer->end = next;
}

static void read_string(sg_lexer *lexer) {
    sg_text text = {0};
    const char *next = lexer->start + 1;
    for (; *next != *lexer->start; next++) {
        char c = *next;
        sg_int code;
        if (!c)
            syntax_error(lexer, "this string is never closed");
        if (c == '\\' && next[1] == 'x' && next[2] &&
            sg_int_parse(lexer->work, next + 2, 2, 16, &code) && code.small > 0 &&
            code.small < 0x80) {
            c = (char)code.small;
            next += 3;
        } else if (c == '\\' && next[1] && strchr("\\'\"", next[1])) {
            c = *++next;
        }
        sg_text_add_bytes(lexer->work, &text, &c, 1);
    }
    lexer->token = SG_T_STRING;
    lexer->string = sg_text_string(&text);
    lexer->end = next + 1;
}

static sg_token two_character_token(char first, char second) {
    if (second == '=')
        return first == '='   ? SG_T_EQ
               : first == '!' ? SG_T_NE
               : first == '<' ? SG_T_LE
               : first == '>' ? SG_T_GE
                              : SG_T_END;
    if (second != first)
        return SG_T_END;
    return first == '/'   ? SG_T_TWO_SLASHES
           : first == '*' ? SG_T_POWER
           : first == '<' ? SG_T_SHIFT_LEFT
           : first == '>' ? SG_T_SHIFT_RIGHT
                          : SG_T_END;
}

static void read_punctuation(sg_lexer *lexer) {
    static const uint8_t tokens[256] = {
        ['('] = SG_T_OPEN,         [')'] = SG_T_CLOSE,      ['['] = SG_T_OPEN_SQUARE,
        [']'] = SG_T_CLOSE_SQUARE, ['{'] = SG_T_OPEN_CURLY, ['}'] = SG_T_CLOSE_CURLY,
        [','] = SG_T_COMMA,        ['.'] = SG_T_DOT,        ['='] = SG_T_ASSIGN,
        ['~'] = SG_T_TILDE,        ['<'] = SG_T_LT,         ['>'] = SG_T_GT,
        ['|'] = SG_T_BAR,          ['^'] = SG_T_CARET,      ['&'] = SG_T_AMPERSAND,
        ['+'] = SG_T_PLUS,         ['-'] = SG_T_MINUS,      ['*'] = SG_T_STAR,
        ['/'] = SG_T_SLASH,        ['%'] = SG_T_PERCENT};
    const char *start = lexer->start;
    sg_token token = two_character_token(start[0], start[1]);
    lexer->end = start + 1 + (token != SG_T_END);
    if (token == SG_T_END)
        token = tokens[(unsigned char)*start];
    lexer->token = token;
    if (token == SG_T_END)
        syntax_error(lexer, *start > ' ' && *start < 0x7F
                                ? sg_format(lexer->work, "unexpected character '%c'", *start)
                                : sg_format(lexer->work, "unexpected character U+%04X", *start));
    lexer->token = token == SG_T_CARET && lexer->dialect == SG_JAX ? SG_T_POWER : token;
}

/* False if what starts here is spelt as in Python. */
static bool read_c_punctuation(sg_lexer *lexer) {
    static const struct {
        const char *text;
        sg_token token;
    } tokens[] = {{"&&", SG_T_AND}, {"||", SG_T_OR},      {"!=", SG_T_NE},
                  {"!", SG_T_NOT},  {"?", SG_T_QUESTION}, {":", SG_T_COLON}};
    if (sg_after(lexer->start, "++") || sg_after(lexer->start, "--"))
        syntax_error(lexer, "an expression cannot change a variable");
    if (sg_after(lexer->start, "//"))
        syntax_error(lexer, "in C '//' is no division; write '/', or floordiv(a, b) to round down");
    for (size_t i = 0; i < SG_COUNT_OF(tokens); i++) {
        const char *end = sg_after(lexer->start, tokens[i].text);
        if (end) {
            lexer->token = tokens[i].token;
            lexer->end = end;
            return true;
        }
    }
    return false;
}

static const char *skip_blanks(const char *next) {
    for (;; next++) {
        if (*next > '#')
            return next;
        if (*next == '#')
            next += strcspn(next, "\n") - 1;
        else if (*next != ' ' && (*next < '\t' || *next > '\r'))
            return next;
    }
}

/* Comments, and the namespaces before a name. */
static const char *skip_in_c(const char *next) {
    for (;;) {
        const char *comment_end = sg_after(next, "/*") ? strstr(next + 2, "*/") : NULL;
        const char *name = starts_name(*next) ? sg_after(end_of_name(next), "::") : NULL;
        if (!comment_end && !name)
            return next;
        next = skip_blanks(name ? name : comment_end + 2);
    }
}

void sg_lexer_advance(sg_lexer *lexer) {
    bool in_c = lexer->dialect == SG_C;
    const char *start = skip_blanks(lexer->passed = lexer->end);
    lexer->start = start = in_c ? skip_in_c(start) : start;
    if (starts_name(*start)) {
        lexer->end = end_of_name(start + 1);
        lexer->token = name_or_keyword(start, (size_t)(lexer->end - start));
        if (lexer->dialect == SG_MLIR)
            lexer->token = mlir_operator(lexer);
    } else if (is_digit(*start) || (*start == '.' && is_digit(start[1]))) {
        if (in_c)
            read_c_number(lexer);
        else
            read_number(lexer);
    } else if (*start == '\'' || *start == '"') {
        read_string(lexer);
    } else if (!*start) {
        lexer->token = SG_T_END;
        lexer->end = start;
    } else if (!in_c || !read_c_punctuation(lexer)) {
        read_punctuation(lexer);
    }
    sg_tick(lexer->work, 1);
}
