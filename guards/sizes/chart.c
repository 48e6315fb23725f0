#include "guards/sizes/chart.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"

enum {
    STRIP_CELLS = 64,
    COLUMNS = 32,
    ROWS = 16,
    PERIODS_SHOWN = 4,
    FARTHEST_BITS = 24, /* of a limit that is worth showing */
    SHARES = 16
};

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Shows a few periods, or else the ends of the range. The step divides the period or is a power of
 * two, and the cells are placed so that they meet the least accepted size. */
static sg_axis axis_of(const sg_acceptor *acceptor, const sg_free_size *size, int64_t cells) {
    const sg_range *declared = &acceptor->dims[size->dim].range;
    int64_t low = declared->min.small, least = size->range.min.small;
    int64_t span = larger(cells, 2 * (least - low));
    bool has_end = sg_int_bits(size->range.max) <= FARTHEST_BITS;
    if (size->period > 1 && !(size->is_linked && has_end)) {
        span = (cells == COLUMNS ? COLUMNS / ROWS : 1) * PERIODS_SHOWN * size->period;
        low = larger(low, least - 2 * size->period);
    } else if (has_end) {
        span = larger(span, (size->range.max.small - low) * 5 / 4);
    }
    int64_t last =
        sg_int_bits(declared->max) > FARTHEST_BITS + 8 ? low + 2 * span : declared->max.small;
    span = last - low < span ? last - low + 1 : span;
    int64_t step = 1;
    while (step * cells < span || (size->period > 1 && size->period % step && step % size->period))
        step = size->period > 1 ? step + 1 : 2 * step;
    int64_t anchor = size->period > 1 && !sg_range_has_gaps(&size->range) ? 0 : least;
    int64_t first = low + ((anchor - low) % step + step) % step;
    int64_t count = first > last ? 0 : (last - first) / step + 1;
    return (sg_axis){size, first, step, (size_t)(count < cells ? count : cells)};
}

static int rank_of(const sg_acceptor *acceptor, const sg_free_size *size) {
    if (sg_range_single(&acceptor->dims[size->dim].range) ||
        sg_int_bits(size->range.min) > FARTHEST_BITS || size->period >> FARTHEST_BITS)
        return 0;
    return size->period > 1 ? 3 : size->is_limited ? 2 : 1;
}

/* The later of two sizes goes across, as a width does. */
static void choose_axes(const sg_acceptor *acceptor, const sg_summary *summary, sg_chart *chart) {
    const sg_free_size *best[2] = {NULL, NULL};
    int ranks[2] = {0, 0};
    for (size_t i = 0; i < summary->sizes.count; i++) {
        int rank = rank_of(acceptor, &summary->sizes.items[i]);
        size_t weaker = ranks[1] < ranks[0] ||
                        (ranks[1] == ranks[0] && best[1] && best[0] && best[1] < best[0]);
        if (rank && rank >= ranks[weaker]) {
            best[weaker] = &summary->sizes.items[i];
            ranks[weaker] = rank;
        }
    }
    size_t stronger =
        ranks[1] > ranks[0] || (ranks[1] && ranks[1] == ranks[0] && best[1] > best[0]);
    if (ranks[0] > 1 && ranks[1] > 1) {
        size_t later = best[1] > best[0];
        chart->axes[chart->axis_count++] = axis_of(acceptor, best[later], COLUMNS);
        chart->axes[chart->axis_count++] = axis_of(acceptor, best[!later], ROWS);
    } else if (best[stronger]) {
        chart->axes[chart->axis_count++] = axis_of(acceptor, best[stronger], STRIP_CELLS);
    }
}

/* The known row settles most cells that work, and a search the others. */
static sg_outcome is_accepted(sg_work *work, const sg_scope *accepted, const sg_chart *chart,
                              const sg_int *row) {
    sg_arena_mark mark = sg_arena_here(&work->arena);
    sg_scope *cell = sg_scope_fork(work, accepted);
    sg_outcome outcome = SG_UNSETTLED;
    for (size_t i = 0; i < chart->axis_count; i++) {
        size_t dim = chart->axes[i].size->dim;
        outcome = sg_symbol_allows(&accepted->symbols.items[dim], row[dim]) ? outcome : SG_NONE;
        sg_scope_set_bounds(work, cell, dim, row[dim], row[dim]);
    }
    if (outcome != SG_NONE)
        outcome = sg_scope_has_point(work, cell, row)
                      ? SG_FOUND
                      : sg_search_point(work, sg_cheap_share(work, SHARES), cell).outcome;
    sg_arena_release(&work->arena, mark);
    return outcome;
}

sg_chart sg_draw_chart(sg_work *work, const sg_acceptor *exact, const sg_acceptor *meant,
                       const sg_summary *summary) {
    sg_chart chart = {0};
    if (summary->any == SG_FOUND)
        choose_axes(exact, summary, &chart);
    if (!chart.axis_count)
        return chart;
    const sg_scope *works = sg_accepted_scope(work, meant), *runs = sg_accepted_scope(work, exact);
    sg_int *row = sg_copy_point(work, works, summary->row);
    for (size_t down = 0; down < (chart.axis_count == 2 ? chart.axes[1].count : 1); down++) {
        char *cells = SG_NEW_ZEROED(work, char, chart.axes[0].count + 1);
        for (size_t across = 0; across < chart.axes[0].count; across++) {
            for (size_t i = 0; i < chart.axis_count; i++)
                row[chart.axes[i].size->dim] = sg_int_of(
                    chart.axes[i].first + chart.axes[i].step * (int64_t)(i ? down : across));
            sg_outcome outcome = is_accepted(work, works, &chart, row);
            bool is_accident = outcome == SG_NONE && exact != meant &&
                               (outcome = is_accepted(work, runs, &chart, row)) == SG_FOUND;
            cells[across] = (char)(is_accident           ? SG_BY_ACCIDENT
                                   : outcome == SG_FOUND ? SG_WORKS
                                   : outcome == SG_NONE  ? SG_REFUSED
                                                         : SG_NOT_SETTLED);
        }
        SG_PUSH(work, chart.rows, cells);
    }
    return chart;
}
