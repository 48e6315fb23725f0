#include "clients/cli/chart.h"

#include "clients/cli/terminal.h"
#include "guards/bytes/json/values.h"

#include <string.h>

static const struct look {
    char cell;
    sg_style style;
    const char *mark, *meaning, *colour;
} looks[] = {
    {'#', SG_GREEN, "█", "works", "#1a7f37"},
    {'~', SG_YELLOW, "░", "runs only by accident", "#d4a72c"},
    {'.', SG_DIM, "·", "fails", "#dde2e8"},
    {'?', SG_RED, "?", "not settled", "#8250df"},
};

typedef struct {
    const char *name; /* printable */
    size_t first, step, count;
} axis;

typedef struct {
    axis across, down; /* `down` of a strip has no name */
    sg_strings rows;
} grid;

static const struct look *look_of(char cell) {
    const struct look *look = looks;
    while (look->cell != cell && look + 1 < looks + SG_COUNT_OF(looks))
        look++;
    return look;
}

static axis read_axis(sg_work *work, const cJSON *json, size_t count) {
    if (!json)
        return (axis){.step = 1, .count = count};
    return (axis){sg_printable(work, sg_read_string(work, sg_json_member(json, "name"), "a name")),
                  sg_read_size(work, sg_json_member(json, "first"), "a size", INT64_MAX),
                  sg_read_size(work, sg_json_member(json, "step"), "a step", INT64_MAX), count};
}

static grid read_grid(sg_work *work, const cJSON *chart) {
    grid g = {.rows =
                  sg_read_strings(work, sg_json_member(chart, "rows"), "a row", sg_read_string)};
    const cJSON *first = sg_first_item(sg_json_member(chart, "axes"));
    g.across = read_axis(work, first, g.rows.count ? strlen(g.rows.items[0]) : 0);
    g.down = read_axis(work, first ? first->next : NULL, g.rows.count);
    return g;
}

static size_t size_at(const axis *a, size_t place) {
    return a->first + a->step * place;
}

static bool shows(const grid *g, char cell) {
    for (size_t i = 0; i < g->rows.count; i++)
        if (strchr(g->rows.items[i], cell))
            return true;
    return false;
}

/* Whether the column has a label: the round sizes, as far apart as the longest needs. */
static bool is_labelled(sg_work *work, const axis *a, size_t place, size_t cell_width) {
    size_t width = strlen(sg_format(work, "%zu", size_at(a, a->count - 1))) + 1, every = 1;
    while (every * cell_width < width)
        every *= 2;
    return size_at(a, place) / a->step % every == 0;
}

static const char *caption(sg_work *work, const axis *a) {
    return a->step > 1 ? sg_format(work, "%s, in steps of %zu", a->name, a->step) : a->name;
}

static void add_mark(sg_work *work, sg_text *text, FILE *stream, char cell, const char *after) {
    const struct look *look = look_of(cell);
    sg_text_printf(work, text, "%s%s%s%s", stream ? sg_style_code(stream, look->style) : "",
                   look->mark, after, stream ? sg_style_code(stream, SG_PLAIN) : "");
}

const char *sg_chart_text(sg_work *work, FILE *stream, const cJSON *chart) {
    grid g = read_grid(work, chart);
    sg_text text = {0};
    size_t width = g.down.name ? 2 : 1;
    int margin = g.down.name
                     ? (int)strlen(sg_format(work, "%zu", size_at(&g.down, g.down.count - 1))) + 3
                     : 2;
    if (g.down.name)
        sg_text_printf(work, &text, "  %s\n", caption(work, &g.down));
    for (size_t row = g.rows.count; row--;) {
        sg_text_printf(work, &text, "%*s", margin,
                       g.down.name ? sg_format(work, "%zu ", size_at(&g.down, row)) : "");
        for (const char *cell = g.rows.items[row]; *cell; cell++)
            add_mark(work, &text, stream, *cell,
                     width == 1                     ? ""
                     : *cell == '#' || *cell == '~' ? look_of(*cell)->mark
                     : cell[1]                      ? " "
                                                    : "");
        sg_text_add(work, &text, "\n");
    }
    for (size_t place = 0, start = text.length; place < g.across.count; place++)
        if (is_labelled(work, &g.across, place, width))
            sg_text_printf(work, &text, "%*s%zu",
                           margin + (int)(place * width) - (int)(text.length - start), "",
                           size_at(&g.across, place));
    sg_text_printf(work, &text, "\n%*s%s  ", margin, "", caption(work, &g.across));
    for (size_t i = 0; i < SG_COUNT_OF(looks); i++) {
        if (!shows(&g, looks[i].cell))
            continue;
        sg_text_add(work, &text, "  ");
        add_mark(work, &text, stream, looks[i].cell, "");
        sg_text_printf(work, &text, " %s", looks[i].meaning);
    }
    sg_text_add(work, &text, "\n");
    return text.data;
}

/* In pixels. */
enum {
    EDGE = 20,
    LINE = 22,
    LETTER = 8, /* the width of most, and a little more */
    GRID_CELL = 18,
    STRIP_CELL = 10,
    STRIP_HEIGHT = 28,
    GAP = 2,
    ROW_LABELS = 64
};

static void add_label(sg_work *work, sg_text *svg, size_t x, size_t y, const char *attributes,
                      const char *text) {
    sg_text_printf(work, svg, "<text x=\"%zu\" y=\"%zu\"%s>%s</text>\n", x, y, attributes,
                   sg_xml_text(work, text));
}

static void add_box(sg_work *work, sg_text *svg, size_t x, size_t y, size_t width, size_t height,
                    char cell) {
    sg_text_printf(
        work, svg,
        "<rect x=\"%zu\" y=\"%zu\" width=\"%zu\" height=\"%zu\" rx=\"2\" fill=\"%s\"/>\n", x, y,
        width - GAP, height - GAP, look_of(cell)->colour);
}

/* Draws below `*bottom`, which it moves down. Returns its right edge. */
static size_t add_grid(sg_work *work, sg_text *svg, const grid *g, size_t *bottom) {
    static const char small[] = " font-size=\"11\" text-anchor=\"middle\"",
                      right[] = " font-size=\"11\" text-anchor=\"end\"";
    size_t width = g->down.name ? GRID_CELL : STRIP_CELL,
           height = g->down.name ? GRID_CELL : STRIP_HEIGHT;
    size_t left = EDGE + (g->down.name ? ROW_LABELS : 0), top = *bottom + LINE,
           across = g->across.count * width;
    size_t y = top + g->rows.count * height;
    for (size_t row = 0; row < g->rows.count; row++) {
        size_t own = y - (row + 1) * height;
        for (size_t place = 0; place < g->across.count && g->rows.items[row][place]; place++)
            add_box(work, svg, left + place * width, own, width, height, g->rows.items[row][place]);
        if (g->down.name && size_at(&g->down, row) / g->down.step % 2 == 0)
            add_label(work, svg, left - 6, own + 12, right,
                      sg_format(work, "%zu", size_at(&g->down, row)));
    }
    if (g->down.name)
        add_label(work, svg, EDGE + 10, (top + y) / 2,
                  sg_format(work, " text-anchor=\"middle\" transform=\"rotate(-90 %d %zu)\"",
                            EDGE + 10, (top + y) / 2),
                  caption(work, &g->down));
    for (size_t place = 0; place < g->across.count; place++)
        if (is_labelled(work, &g->across, place, width / LETTER))
            add_label(work, svg, left + place * width + (width - GAP) / 2, y + 13, small,
                      sg_format(work, "%zu", size_at(&g->across, place)));
    add_label(work, svg, left + across / 2, y += LINE + 12, " text-anchor=\"middle\"",
              caption(work, &g->across));
    size_t x = left;
    y += LINE;
    for (size_t i = 0; i < SG_COUNT_OF(looks); i++) {
        if (!shows(g, looks[i].cell))
            continue;
        add_box(work, svg, x, y - 11, 14, 14, looks[i].cell);
        add_label(work, svg, x + GRID_CELL, y, "", looks[i].meaning);
        x += GRID_CELL + EDGE + LETTER * strlen(looks[i].meaning);
    }
    *bottom = y;
    return x > left + across ? x : left + across;
}

const char *sg_chart_svg(sg_work *work, const sg_strings *lines, const cJSON *chart) {
    sg_text body = {0};
    size_t right = 0, bottom = EDGE - 8;
    for (size_t i = 0; i < lines->count; i++) {
        size_t end = EDGE + LETTER * strlen(lines->items[i]);
        add_label(work, &body, EDGE, bottom += LINE, i ? "" : " font-weight=\"bold\"",
                  lines->items[i]);
        right = end > right ? end : right;
    }
    if (chart) {
        grid g = read_grid(work, chart);
        size_t end = add_grid(work, &body, &g, &bottom);
        right = end > right ? end : right;
    }
    right += EDGE;
    bottom += EDGE;
    return sg_format(work,
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
                     "viewBox=\"0 0 %zu %zu\" "
                     "font-family=\"sans-serif\" font-size=\"14\" fill=\"#1f2328\">\n"
                     "<rect width=\"%zu\" height=\"%zu\" rx=\"6\" fill=\"#ffffff\"/>\n%s</svg>\n",
                     right, bottom, right, bottom, right, bottom, sg_text_string(&body));
}
