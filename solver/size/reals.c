/* Floats that are computed from sizes, as a model's shape arithmetic has them. */
#include "solver/size/builder.h"

#include "solver/algebra/span.h"
#include "solver/lang/eval.h"

#include <float.h>
#include <math.h>

enum {
    DOUBLE_BITS = 53,
    SMALL_FACTOR_BITS = 10,
    WIDEST_BOUND = 62
};

struct sg_real {
    double low, high;    /* an infinite end is open; it is never NaN */
    const sg_term *term; /* its value as a double, or NULL if only the bounds are known */
    sg_size top, bottom; /* it is the float nearest to top/bottom, with bottom > 0; or NULL */
    int bits;            /* of that float; 0 if it equals top/bottom */
};

static sg_size make(sg_sizes *sizes, sg_real real) {
    sg_work *work = sizes->work;
    if (isnan(real.low) || isnan(real.high))
        return NULL;
    sg_size_value value = {sizes, .real = sg_copy_in(work, &work->arena, &real, sizeof real)};
    return sg_copy_in(work, &work->arena, &value, sizeof value);
}

bool sg_size_is_real(sg_size size) {
    return size && size->real;
}

void sg_sizes_watch_small(sg_sizes *sizes, sg_small_watcher *watcher, void *data) {
    sizes->watcher = watcher;
    sizes->watched_by = data;
}

sg_size sg_size_real(sg_sizes *sizes, double value) {
    sg_work *work = sizes->work;
    sg_real real = {value, value, .term = sg_term_real(work, &sizes->scope->terms, value)};
    sg_int top, bottom;
    if (value == 0 || (fabs(value) > 0x1p-32 && fabs(value) < 0x1p62)) {
        sg_real_as_ratio(work, value, &top, &bottom);
        real.top = sg_size_int(sizes, top);
        real.bottom = sg_size_int(sizes, bottom);
    }
    return make(sizes, real);
}

static bool is_constant(const sg_real *a) {
    return a->term && a->low == a->high;
}

static bool is_exact(const sg_real *a) {
    return a->top && !a->bits;
}

static double narrowed(double value, int bits) {
    if (bits == DOUBLE_BITS)
        return value;
    return fabs(value) > FLT_MAX ? value * INFINITY : (double)(float)value;
}

/* Whether |top| < 2^bits. A size without a bound is taken to be small, and the watcher is told. */
static bool fits(sg_size top, int bits) {
    sg_range range = sg_size_range(top);
    if (sg_int_bits(range.min) <= (size_t)bits && sg_int_bits(range.max) <= (size_t)bits)
        return true;
    sg_poly p = sg_size_poly(top);
    bool plain = p.count && sg_range_is_open(&range) && sg_int_bits(p.constant) < (size_t)bits / 2;
    for (size_t i = 0; i < p.count; i++)
        plain &= sg_int_bits(p.summands[i].coefficient) <= SMALL_FACTOR_BITS;
    if (plain && top->sizes->watcher)
        top->sizes->watcher(top->sizes->watched_by, top, bits);
    return plain;
}

/* Veltkamp's split: with c = x*(2^k + 1) in doubles, c - (c - x) is x rounded to 53 - k bits, ties
 * to even. Rounding a sum, product, quotient or root to a double first changes nothing. */
static const sg_term *narrowed_term(sg_sizes *sizes, const sg_term *x, int bits) {
    sg_work *work = sizes->work;
    sg_terms *terms = &sizes->scope->terms;
    if (!x || bits == DOUBLE_BITS)
        return x;
    const sg_term *factor = sg_term_real(work, terms, ldexp(1, DOUBLE_BITS - bits) + 1);
    const sg_term *c = sg_term_binary(work, terms, SG_MUL, x, factor);
    return sg_term_sub(work, terms, c, sg_term_sub(work, terms, c, x));
}

/* Rounds an exact result to `bits`. An integer that fits them, over a power of two, is a float. */
static sg_size finish(sg_sizes *sizes, sg_real real, int bits) {
    bool is_one_value = real.term && real.low == real.high;
    real.low = narrowed(real.low, bits);
    real.high = narrowed(real.high, bits);
    if (is_one_value)
        return sg_size_real(sizes, real.low);
    int64_t bottom;
    bool is_float = real.top && sg_size_constant(real.bottom, &bottom) &&
                    !(bottom & (bottom - 1)) && fits(real.top, bits);
    real.bits = is_float ? 0 : bits;
    real.term = is_float ? real.term : narrowed_term(sizes, real.term, bits);
    return make(sizes, real);
}

sg_size sg_real_of(sg_size size, int bits) {
    if (!size)
        return NULL;
    sg_sizes *sizes = size->sizes;
    if (size->real) {
        sg_real real = *size->real;
        if (bits == DOUBLE_BITS || real.bits == bits)
            return size;
        real.top = is_exact(&real) ? real.top : NULL;
        return finish(sizes, real, bits);
    }
    size = sg_add(size, 0);
    sg_range range = sg_size_range(size);
    sg_span span = sg_span_of_range(sizes->work, &range);
    const sg_term *term =
        sg_term_unary(sizes->work, &sizes->scope->terms, SG_TO_FLOAT, sg_size_term(size));
    return finish(sizes, (sg_real){span.low, span.high, term, size, sg_size_small(sizes, 1), 0},
                  bits);
}

static double on_doubles(sg_op op, double a, double b) {
    return op == SG_ADD        ? a + b
           : op == SG_MUL      ? (a == 0 || b == 0 ? 0 : a * b)
           : op == SG_TRUE_DIV ? (isinf(a) && isinf(b) ? 0 : a / b)
           : op == SG_MIN      ? fmin(a, b)
                               : fmax(a, b);
}

/* Each operator is monotone in each argument, as is rounding, so the corners bound it. */
static sg_real bounded(sg_op op, const sg_real *a, const sg_real *b) {
    if (op != SG_MUL && op != SG_TRUE_DIV)
        return (sg_real){on_doubles(op, a->low, b->low), .high = on_doubles(op, a->high, b->high)};
    sg_real result = {INFINITY, .high = -INFINITY};
    for (unsigned corner = 0; corner < 4; corner++) {
        double value = on_doubles(op, corner & 1 ? a->high : a->low, corner & 2 ? b->high : b->low);
        result.low = fmin(result.low, value);
        result.high = fmax(result.high, value);
    }
    return result;
}

static void set_ratio(sg_op op, const sg_real *a, const sg_real *b, sg_real *result) {
    sg_size left = sg_mul(a->top, b->bottom), right = sg_mul(b->top, a->bottom);
    int64_t sign = b->high < 0 ? -1 : 1, bottom;
    result->bottom = op == SG_TRUE_DIV ? sg_mul(right, sign) : sg_mul(a->bottom, b->bottom);
    result->top = op == SG_TRUE_DIV ? sg_mul(left, sign)
                  : op == SG_MUL    ? sg_mul(a->top, b->top)
                                    : SG_APPLY(op, left, right);
    if (!sg_size_constant(result->bottom, &bottom))
        return;
    sg_algebra *algebra = left->sizes->algebra;
    sg_poly top = sg_size_poly(result->top);
    sg_int content = sg_int_gcd(algebra->work, sg_poly_content(algebra, top), top.constant);
    sg_size common =
        sg_size_int(left->sizes, sg_int_gcd(algebra->work, content, sg_int_of(bottom)));
    result->top = sg_div(result->top, common);
    result->bottom = sg_div(result->bottom, common);
}

static sg_size compared(sg_sizes *sizes, sg_op op, const sg_real *a, const sg_real *b) {
    bool below = a->low<b->high, above = a->high> b->low;
    bool level = a->low <= b->high && b->low <= a->high;
    bool seen[2] = {false, false};
    seen[sg_op_holds(op, -1)] |= below;
    seen[sg_op_holds(op, 0)] |= level;
    seen[sg_op_holds(op, 1)] |= above;
    if (seen[0] != seen[1])
        return sg_size_truth(sizes, seen[1]);
    if (is_exact(a) && is_exact(b))
        return SG_APPLY(op, sg_mul(a->top, b->bottom), sg_mul(b->top, a->bottom));
    if (!a->term || !b->term)
        return NULL;
    return sg_size_opaque(sizes,
                          sg_term_binary(sizes->work, &sizes->scope->terms, op, a->term, b->term),
                          sg_range_between(sg_int_of(0), sg_int_of(1)));
}

static sg_size power(sg_size a, const sg_real *exponent, int bits) {
    if (!is_constant(exponent))
        return NULL;
    if (exponent->low == 1 || exponent->low == 2)
        return exponent->low == 1 ? a : sg_real_apply(SG_MUL, a, a, bits);
    if (exponent->low == 0.5)
        return sg_real_math(SG_MATH_SQRT, a, bits);
    if (!is_constant(a->real))
        return NULL;
    return sg_size_real(a->sizes, narrowed(pow(a->real->low, exponent->low), bits));
}

sg_size sg_real_apply(sg_op op, sg_size left, sg_size right, int bits) {
    if (!sg_size_is_real(left) || !sg_size_is_real(right))
        return NULL;
    sg_sizes *sizes = left->sizes;
    const sg_real *a = left->real, *b = right->real;
    if (sg_op_compares(op))
        return compared(sizes, op, a, b);
    if (op == SG_POW)
        return power(left, b, bits);
    bool selects = op == SG_MIN || op == SG_MAX;
    if (selects && (a->high <= b->low || b->high <= a->low))
        return (a->high <= b->low) == (op == SG_MIN) ? left : right;
    bool has_infinity = (is_constant(a) && isinf(a->low)) || (is_constant(b) && isinf(b->low));
    if (has_infinity || (op == SG_TRUE_DIV && b->low <= 0 && b->high >= 0))
        return NULL;
    sg_real result = bounded(op, a, b);
    if (a->term && b->term)
        result.term = sg_term_binary(sizes->work, &sizes->scope->terms, op, a->term, b->term);
    if (is_exact(a) && is_exact(b))
        set_ratio(op, a, b, &result);
    return finish(sizes, result, selects ? DOUBLE_BITS : bits);
}

/* Only a root is rounded exactly. The others are trusted to a relative error of 2^-18. */
sg_size sg_real_math(size_t function, sg_size size, int bits) {
    if (!sg_size_is_real(size) || (function != SG_MATH_EXP && size->real->low < 0))
        return NULL;
    sg_sizes *sizes = size->sizes;
    const sg_real *a = size->real;
    double (*compute)(double) = sg_math_functions[function].compute;
    sg_real result = {compute(a->low), .high = compute(a->high)};
    if (function != SG_MATH_SQRT) {
        result.low -= ldexp(fabs(result.low), -18);
        result.high += ldexp(fabs(result.high), -18);
    } else if (a->term) {
        result.term = sg_term_math(sizes->work, &sizes->scope->terms, function, a->term);
    }
    return finish(sizes, result, bits);
}

sg_size sg_real_choice(sg_size condition, sg_size yes, sg_size no) {
    if (!sg_size_is_real(yes) || !sg_size_is_real(no))
        return NULL;
    sg_sizes *sizes = yes->sizes;
    const sg_real *a = yes->real, *b = no->real;
    sg_real result = {fmin(a->low, b->low), .high = fmax(a->high, b->high)};
    if (a->term && b->term)
        result.term = sg_term_if(sizes->work, &sizes->scope->terms, sg_size_term(condition),
                                 a->term, b->term);
    if (is_exact(a) && is_exact(b)) {
        result.top = sg_if(condition, sg_mul(a->top, b->bottom), sg_mul(b->top, a->bottom));
        result.bottom = sg_mul(a->bottom, b->bottom);
    }
    return make(sizes, result);
}

sg_range sg_real_range(sg_op op, sg_size a) {
    return sg_span_rounded(a->sizes->work, op, (sg_span){a->real->low, a->real->high, false});
}

static const sg_term *clamped(sg_sizes *sizes, sg_op op, const sg_term *term, sg_int bound) {
    sg_terms *terms = &sizes->scope->terms;
    if (sg_int_bits(bound) > WIDEST_BOUND)
        return term;
    return sg_term_binary(sizes->work, terms, op, term, sg_term_int(sizes->work, terms, bound));
}

/* With |top| < 2^bits, a ratio that is not whole is further from every integer than rounding moves
 * it. Any other float stays a term, which is clamped so that its bounds hold in every case. */
sg_size sg_real_to_integer(sg_op op, sg_size size) {
    if (!sg_size_is_real(size) || (is_constant(size->real) && isinf(size->real->low)))
        return NULL;
    sg_sizes *sizes = size->sizes;
    const sg_real *a = size->real;
    sg_range range = sg_real_range(op, size);
    if (sg_range_single(&range))
        return sg_size_int(sizes, range.min);
    if (is_exact(a) && sg_size_is(a->bottom, 1))
        return a->top;
    if (a->top && op != SG_ROUND && (!a->bits || fits(a->top, a->bits)))
        return op == SG_CEIL    ? sg_ceil_div(a->top, a->bottom)
               : op == SG_TRUNC ? sg_trunc_div(a->top, a->bottom)
                                : sg_div(a->top, a->bottom);
    if (!a->term)
        return NULL;
    range = sg_range_between(sg_int_bits(range.min) > WIDEST_BOUND ? SG_MINUS_INFINITY : range.min,
                             sg_int_bits(range.max) > WIDEST_BOUND ? SG_INFINITY : range.max);
    const sg_term *whole = sg_term_unary(sizes->work, &sizes->scope->terms, op, a->term);
    return sg_size_opaque(
        sizes, clamped(sizes, SG_MIN, clamped(sizes, SG_MAX, whole, range.min), range.max), range);
}

sg_size sg_real_rounded(sg_op op, sg_size a, int bits) {
    sg_size whole = sg_real_to_integer(op, a);
    if (whole || !sg_size_is_real(a))
        return sg_real_of(whole, bits);
    return make(a->sizes, (sg_real){floor(a->real->low), .high = ceil(a->real->high)});
}

void sg_real_bounds(sg_size a, double *low, double *high) {
    if (!a)
        return;
    *low = a->real->low;
    *high = a->real->high;
}
