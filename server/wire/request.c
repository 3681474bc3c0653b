/* Walks the named parts of a request. */
#include "wire/request.h"

#include "wire/json/token.h"
#include "wire/tensors/read.h"

#include <string.h>

static int open_parameter(struct request_walk *walk, const struct parameter *parameter, struct error *err)
{
    struct names known = {walk->names, walk->in_url};
    int key = names_find(known, parameter->name);
    reader_open_parameter(&walk->reader, key < 0 ? "the request" : walk->names[key], parameter->value, err);
    if (key < 0)
        reader_fail(&walk->reader, "has the unknown parameter %s; it takes %s",
                    text_quote(parameter->name, strchr(parameter->name, '\0')).text,
                    known.mask ? names_list(known).text : "none");
    else if (walk->given & BIT(key))
        reader_fail(&walk->reader, "is in the URL twice");
    return key;
}

/* A body with no stated type is taken for JSON, so one that is something else gets a hint. */
static void open_body(struct reader *reader, const struct wire_request *request, struct error *err)
{
    const char *end = request->body + request->body_size;
    reader_open(reader, "the body", text_skip_mark(request->body, end), end, err);
    const char *first = json_skip_blanks(reader->at, end);
    if (first == end)
        reader_fail(reader, "is empty, but must be a JSON object");
    else if (safetensors_likely(request->body, request->body_size))
        reader_fail(reader, "is not JSON; send safetensors with Content-Type: application/x-safetensors");
    else if (*first != '{' && !wire_is_json(first, (size_t)(end - first)))
        reader_fail(reader, "is not a JSON object: it starts with %s. PUT a table with Content-Type: text/csv",
                    text_quote(first, end).text);
    reader_enter_object(reader);
}

static int next_body_key(struct request_walk *walk)
{
    int key = reader_next_key(&walk->reader, (struct names){walk->names, walk->in_json});
    if (key < 0)
        reader_finish(&walk->reader);
    else if (walk->given & BIT(key))
        reader_fail(&walk->reader, "is in both the URL and the body; give it once");
    return key;
}

int request_next(struct request_walk *walk, struct error *err)
{
    const struct wire_request *request = walk->request;
    if (walk->reader.bare && !reader_finish(&walk->reader)) return -1;

    int key = -1;
    size_t step = walk->steps++;
    if (step < request->parameter_count) {
        key = open_parameter(walk, &request->parameters[step], err);
    } else if (request->body && request->format == FORMAT_JSON) {
        if (step == request->parameter_count) open_body(&walk->reader, request, err);
        key = next_body_key(walk);
    }
    if (key < 0 || walk->reader.failed) return -1;
    walk->given |= BIT(key);
    return key;
}

bool request_refuse_table(const struct wire_request *request, struct error *err)
{
    if (!request->body || request->format != FORMAT_TABLE) return true;
    return fail(err, ERROR_UNSUPPORTED_TYPE,
                "only PUT takes a text table; send Content-Type: application/json or application/x-safetensors");
}

bool request_check_length(struct column column, const char *name, size_t count, const char *things, struct error *err)
{
    if (!column.data || column.count == count) return true;
    return fail(err, ERROR_BAD_INPUT, "%s has length %zu, but %s has length %zu; they must be equal", name,
                column.count, things, count);
}
