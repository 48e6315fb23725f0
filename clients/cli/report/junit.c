/* The report as JUnit XML: one test case for each file. What is unproved counts as an error, since
 * CI systems show a skipped test as passing. */
#include "clients/cli/report/report.h"

#include "clients/cli/terminal.h"
#include "guards/base/strings.h"
#include "guards/bytes/json/values.h"

static const char *attribute(sg_work *work, const char *raw) {
    return sg_xml_text(work, sg_printable(work, raw ? raw : ""));
}

/* A project may list one file with several ranges, and CI systems show one case of each name. */
static const char *case_name(sg_work *work, sg_names *taken, const char *path) {
    const char *name = path;
    for (size_t repeat = 2; sg_names_get(taken, name); repeat++)
        name = sg_format(work, "%s (%zu)", path, repeat);
    sg_names_set(work, taken, name, name);
    return name;
}

static void add_case(sg_work *work, sg_text *text, sg_names *taken, const sg_checked *checked) {
    sg_exit_status status = sg_checked_status(checked);
    const char *path = attribute(work, checked->path);
    const char *body = sg_xml_text(work, sg_plain_report(work, checked));
    sg_text_printf(work, text, "    <testcase classname=\"shapeguard\" name=\"%s\" file=\"%s\">\n",
                   case_name(work, taken, path), path);
    if (status == SG_EXIT_OK) {
        sg_text_printf(work, text, "      <system-out>%s</system-out>\n    </testcase>\n", body);
        return;
    }
    bool violated = status == SG_EXIT_VIOLATED;
    const cJSON *list = sg_json_member(checked->result, violated ? "violations" : "unproved");
    const cJSON *first = list ? list->child : NULL;
    const char *element = violated ? "failure" : "error";
    const char *type = violated ? sg_json_member_text(first, "kind") : first ? "unproved" : "input";
    const char *message = first ? sg_json_member_text(first, "message") : checked->error;
    sg_text_printf(work, text, "      <%s type=\"%s\" message=\"%s\">%s</%s>\n    </testcase>\n",
                   element, attribute(work, type), attribute(work, message), body, element);
}

const char *sg_junit_report(sg_work *work, const sg_checked_files *files) {
    sg_text cases = {0};
    sg_names taken = {0};
    size_t failures = 0, errors = 0;
    for (size_t i = 0; i < files->count; i++) {
        sg_exit_status status = sg_checked_status(&files->items[i]);
        failures += status == SG_EXIT_VIOLATED;
        errors += status == SG_EXIT_BAD_INPUT || status == SG_EXIT_UNPROVED;
        add_case(work, &cases, &taken, &files->items[i]);
    }
    const char *totals =
        sg_format(work, "name=\"shapeguard\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
                  files->count, failures, errors);
    return sg_format(work,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
                     "  <testsuite %s>\n%s  </testsuite>\n</testsuites>\n",
                     totals, totals, sg_text_string(&cases));
}
