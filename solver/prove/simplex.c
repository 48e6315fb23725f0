/* The dual simplex method. Each row of the tableau gives an inequality's slack in terms of the
 * columns, which stand at 0. A negative row that no column can raise is the conflict. */
#include "solver/prove/simplex.h"

#include "solver/algebra/estimate.h"

#include <math.h>

enum {
    WIDEST_BOUND = 34, /* wider ones would drown the rest in rounding errors */
    PRODUCTS_IN_A_STEP = 24,
    PIVOTS_PER_ROW = 2
};
/* What a row or a column stands for, if not the slack of the inequality with that index. */
enum {
    FREE = -1,   /* a monomial without a lower bound */
    BOUNDED = -2 /* the excess of a monomial over its lower bound */
};

static const double NEGLIGIBLE = 1e-9, VIOLATED = -1e-6;

typedef struct {
    sg_work *work;
    size_t rows, columns;
    double *cells; /* by rows, each with its value after the columns; the last row has the costs */
    ptrdiff_t *row_labels, *column_labels;
    size_t *nonzero; /* scratch, for the columns of one row */
} tableau;

static double *row_at(const tableau *t, size_t row) {
    return t->cells + row * (t->columns + 1);
}

static double approximate(sg_work *work, sg_int value) {
    return value.big ? sg_int_ratio(work, value, sg_int_of(1)) : (double)value.small;
}

/* Uneven costs keep ties, and so cycles, rare. */
static double cost_of(size_t column) {
    return 1 + (double)(sg_hash_step(1, column) % 1024) / 1024;
}

static tableau tableau_of(sg_algebra *algebra, const sg_inequalities *inequalities) {
    sg_work *work = algebra->work;
    uint32_t mark = sg_new_mark(algebra);
    SG_VECTOR(sg_int) least = {0};
    for (size_t i = 0; i < inequalities->count; i++) {
        for (size_t k = 0; k < inequalities->items[i].count; k++) {
            sg_monomial *monomial = inequalities->items[i].summands[k].monomial;
            if (monomial->mark == mark)
                continue;
            monomial->mark = mark;
            monomial->index = (uint32_t)least.count;
            SG_PUSH(work, least, sg_monomial_range(algebra, monomial).min);
        }
    }
    tableau t = {.work = work, .rows = inequalities->count, .columns = least.count};
    sg_tick(work, t.rows * t.columns / PRODUCTS_IN_A_STEP);
    t.cells = SG_NEW_ZEROED(work, double, (t.rows + 1) * (t.columns + 1));
    t.row_labels = SG_NEW(work, ptrdiff_t, t.rows);
    t.column_labels = SG_NEW(work, ptrdiff_t, t.columns);
    t.nonzero = SG_NEW(work, size_t, t.columns + 1);
    for (size_t k = 0; k < least.count; k++) {
        t.column_labels[k] = sg_int_bits(least.items[k]) <= WIDEST_BOUND ? BOUNDED : FREE;
        row_at(&t, t.rows)[k] = t.column_labels[k] == FREE ? 0 : cost_of(k);
    }
    for (size_t i = 0; i < t.rows; i++) {
        sg_poly p = inequalities->items[i];
        for (size_t k = 0; least.items && k < p.count; k++) {
            size_t column = p.summands[k].monomial->index;
            row_at(&t, i)[column] = approximate(work, p.summands[k].coefficient);
            if (t.column_labels[column] == BOUNDED)
                p.constant =
                    sg_int_add(work, p.constant,
                               sg_int_mul(work, p.summands[k].coefficient, least.items[column]));
        }
        row_at(&t, i)[t.columns] = approximate(work, p.constant);
        t.row_labels[i] = (ptrdiff_t)i;
    }
    return t;
}

static ptrdiff_t most_violated_row(const tableau *t) {
    ptrdiff_t chosen = -1;
    double worst = VIOLATED;
    for (size_t i = 0; i < t->rows; i++) {
        if (t->row_labels[i] != FREE && row_at(t, i)[t->columns] < worst) {
            worst = row_at(t, i)[t->columns];
            chosen = (ptrdiff_t)i;
        }
    }
    return chosen;
}

/* The column that raises the row at the least cost, or -1. */
static ptrdiff_t cheapest_column(const tableau *t, const double *row) {
    ptrdiff_t chosen = -1;
    double least = INFINITY;
    for (size_t k = 0; k < t->columns; k++) {
        bool is_free = t->column_labels[k] == FREE;
        if ((is_free ? fabs(row[k]) : row[k]) <= NEGLIGIBLE)
            continue;
        double cost = is_free ? -fabs(row[k]) : fmax(row_at(t, t->rows)[k], 0) / row[k];
        if (cost < least) {
            least = cost;
            chosen = (ptrdiff_t)k;
        }
    }
    return chosen;
}

/* Solves the row for the column, and puts that into the other rows. */
static void pivot(tableau *t, size_t row, size_t column) {
    double *solved = row_at(t, row), scale = -1 / solved[column];
    size_t count = 0, products = t->rows + t->columns;
    solved[column] = -1;
    for (size_t k = 0; k <= t->columns; k++) {
        solved[k] = fabs(solved[k]) > NEGLIGIBLE ? solved[k] * scale : 0;
        if (solved[k] != 0)
            t->nonzero[count++] = k;
    }
    for (size_t i = 0; i <= t->rows; i++) {
        double *other = row_at(t, i), factor = other[column];
        if (i == row || (i < t->rows && t->row_labels[i] == FREE))
            continue;
        other[column] = 0;
        if (fabs(factor) <= NEGLIGIBLE)
            continue;
        for (size_t k = 0; k < count; k++)
            other[t->nonzero[k]] += factor * solved[t->nonzero[k]];
        products += count;
    }
    ptrdiff_t entered = t->column_labels[column];
    t->column_labels[column] = t->row_labels[row];
    t->row_labels[row] = entered;
    if (entered == FREE)
        row_at(t, t->rows)[column] = cost_of(column);
    sg_tick(t->work, 1 + products / PRODUCTS_IN_A_STEP);
}

sg_inequalities sg_guess_conflict(sg_algebra *algebra, const sg_inequalities *inequalities) {
    tableau t = tableau_of(algebra, inequalities);
    sg_inequalities conflict = {0};
    for (size_t pivots = 0; pivots <= PIVOTS_PER_ROW * t.rows; pivots++) {
        ptrdiff_t violated = most_violated_row(&t);
        if (violated < 0)
            break;
        const double *row = row_at(&t, (size_t)violated);
        ptrdiff_t column = cheapest_column(&t, row);
        if (column >= 0) {
            pivot(&t, (size_t)violated, (size_t)column);
            continue;
        }
        for (size_t k = 0; k <= t.columns; k++) {
            ptrdiff_t label = k < t.columns ? t.column_labels[k] : t.row_labels[violated];
            if (label >= 0 && row[k] < -NEGLIGIBLE)
                SG_PUSH(algebra->work, conflict, inequalities->items[label]);
        }
        break;
    }
    return conflict;
}
