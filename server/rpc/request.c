#include "server/rpc/request.h"

#include "solver/base/table.h"

static sg_span scan_params(sg_scanner *scanner, sg_request *request) {
    if (sg_scan_peek(scanner) != '{')
        return sg_scan_value(scanner);
    const char *start = scanner->at;
    sg_span name;
    for (bool first = true; sg_scan_member(scanner, first, &name); first = false) {
        sg_span value = sg_scan_value(scanner);
        if (request->member_count < SG_MOST_PARAMS)
            request->members[request->member_count++] =
                (sg_member){sg_span_string(scanner->work, name), value};
    }
    return (sg_span){start, (size_t)(scanner->at - start)};
}

static bool is_string(sg_span span) {
    return span.start && span.start[0] == '"';
}

static const char *find_problem(sg_work *work, sg_request *request, sg_span version,
                                sg_span method) {
    if (request->id.start && strchr("[{tf", request->id.start[0])) {
        request->id = (sg_span){0};
        return "`id` must be a string, a number or null";
    }
    if (!is_string(version) || strcmp(sg_span_string(work, version), "2.0") != 0)
        return "`jsonrpc` must be the string \"2.0\"";
    if (!is_string(method))
        return "`method` must be a string";
    if (request->params.start && !strchr("[{", request->params.start[0]))
        return "`params` must be an object";
    request->method = sg_span_string(work, method);
    return NULL;
}

static const char *scan_members(sg_scanner *scanner, sg_request *request) {
    sg_span key, version = {0}, method = {0};
    bool has_twin = false;
    for (bool first = true; sg_scan_member(scanner, first, &key); first = false) {
        const char *name = sg_span_string(scanner->work, key);
        sg_span other = {0};
        sg_span *part = strcmp(name, "id") == 0        ? &request->id
                        : strcmp(name, "jsonrpc") == 0 ? &version
                        : strcmp(name, "method") == 0  ? &method
                        : strcmp(name, "params") == 0  ? &request->params
                                                       : &other;
        has_twin |= part->start != NULL;
        *part = part == &request->params ? scan_params(scanner, request) : sg_scan_value(scanner);
    }
    const char *problem = find_problem(scanner->work, request, version, method);
    return has_twin ? "a member of the request is given twice" : problem;
}

void sg_request_scan(sg_scanner *scanner, sg_request *request) {
    request->id = request->params = (sg_span){0};
    request->method = NULL;
    request->member_count = 0;
    if (sg_scan_peek(scanner) != '{') {
        request->text = sg_scan_value(scanner);
        request->problem = "a request must be an object";
        return;
    }
    const char *start = scanner->at;
    request->problem = scan_members(scanner, request);
    request->text = (sg_span){start, (size_t)(scanner->at - start)};
}

sg_span sg_request_param(const sg_request *request, const char *name) {
    for (size_t i = 0; i < request->member_count; i++) {
        const sg_member *member = &request->members[i];
        if (member->name[0] == name[0] && strcmp(member->name, name) == 0 &&
            member->value.start[0] != 'n')
            return member->value;
    }
    return (sg_span){0};
}

uint64_t sg_id_hash(const cJSON *id) {
    const char *text = id->valuestring ? id->valuestring : "";
    return sg_hash_step(sg_hash_bytes(text, strlen(text)), (uint64_t)id->type);
}
