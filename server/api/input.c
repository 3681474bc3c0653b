/* Reads URL parameters, set names, conditions, media types and the client's name. */
#include "api/input.h"

#include "api/reply.h"
#include "wire/number.h"
#include "wire/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* How much of a user's text a message quotes. */
#define QUOTED(token) (int)MIN((token).size, 80), (token).text

static const struct {
    const char *type;
    enum wire_format format;
} media_types[] = {
    {JSON_TYPE, FORMAT_JSON},
    {"", FORMAT_JSON},
    {"application/x-www-form-urlencoded", FORMAT_JSON}, /* What curl sends unless told otherwise. */
    {SAFETENSORS_TYPE, FORMAT_SAFETENSORS},
    {"text/csv", FORMAT_TABLE},
    {"text/tab-separated-values", FORMAT_TABLE},
    {"text/plain", FORMAT_TABLE},
};

bool input_next_entry(const char **list, struct token *entry)
{
    if (!*list) return false;
    entry->text = *list + strspn(*list, ", \t");
    entry->size = strcspn(entry->text, ",");
    *list = entry->text + entry->size;
    while (entry->size && isblank((unsigned char)entry->text[entry->size - 1])) entry->size--;
    return entry->size > 0;
}

bool input_token_is(struct token token, const char *word)
{
    return strlen(word) == token.size && strncasecmp(token.text, word, token.size) == 0;
}

static bool is_listed(const char *list, const char *name)
{
    for (struct token entry; input_next_entry(&list, &entry);)
        if (strlen(name) == entry.size && memcmp(entry.text, name, entry.size) == 0) return true;
    return false;
}

bool input_check_parameters(const struct call *call, struct error *err)
{
    const char *known = call->route->parameters;
    for (size_t i = 0; known && i < call->input.parameter_count; i++) {
        const struct parameter *parameter = &call->parameters[i];
        if (!is_listed(known, parameter->name))
            return fail(err, ERROR_BAD_INPUT, "unknown parameter \"%.80s\": this route takes %s", parameter->name,
                        *known ? known : "none");
        for (size_t j = 0; j < i; j++)
            if (strcmp(call->parameters[j].name, parameter->name) == 0)
                return fail(err, ERROR_BAD_INPUT, "the parameter %s is repeated", parameter->name);
    }
    return true;
}

const char *input_parameter(const struct call *call, const char *name)
{
    for (size_t i = 0; i < call->input.parameter_count; i++)
        if (strcmp(call->parameters[i].name, name) == 0) return call->parameters[i].value;
    return NULL;
}

bool input_parse_integer(struct token token, uint64_t *value)
{
    if (!token.size || strspn(token.text, "0123456789") != token.size) return false;
    *value = strtoull(token.text, NULL, 10);
    return *value <= INT64_MAX;
}

bool input_read_integer(const struct call *call, const char *name, uint64_t least, uint64_t most, uint64_t *value,
                        struct error *err)
{
    const char *text = input_parameter(call, name);
    if (!text) return true;
    if (input_parse_integer((struct token){text, strlen(text)}, value) && *value >= least && *value <= most)
        return true;
    return fail(err, ERROR_BAD_INPUT, "%s must be a whole number from %ju to %ju, not \"%.80s\"", name,
                (uintmax_t)least, (uintmax_t)most, text);
}

bool input_read_set_name(struct token token, char name[SET_NAME_SIZE], struct error *err)
{
    bool valid = token.size > 0 && token.size < SET_NAME_SIZE;
    for (size_t i = 0; valid && i < token.size; i++)
        valid = isalnum((unsigned char)token.text[i]) || (i > 0 && strchr("._-", token.text[i]));
    if (!valid)
        return fail(err, ERROR_BAD_INPUT,
                    "the set name \"%.*s\" must be 1 to 64 letters, digits, dots, hyphens or underscores, and begin "
                    "with a letter or digit",
                    QUOTED(token));
    memcpy(name, token.text, token.size);
    name[token.size] = 0;
    return true;
}

/* Quotes are optional, since shells eat them. A weak or foreign tag gives 0, which no set has. */
static uint64_t version_of_tag(struct token tag)
{
    if (tag.size >= 2 && tag.text[0] == '"' && tag.text[tag.size - 1] == '"')
        tag = (struct token){tag.text + 1, tag.size - 2};
    uint64_t version;
    return input_parse_integer(tag, &version) ? version : 0;
}

static bool is_only_stars(const char *list)
{
    return strchr(list, '*') && !list[strspn(list, "*, \t")];
}

bool input_read_target(struct call *call, struct error *err)
{
    struct job *job = &call->job;
    if (!input_read_set_name((struct token){call->subject, call->subject_size}, job->set, err)) return false;
    /* To ignore this condition on a write would overwrite what it was meant to protect. */
    const char *absent = call->route->access == ACCESS_WRITE ? call->headers[HEADER_IF_NONE_MATCH] : NULL;
    job->must_not_exist = absent != NULL;
    if (absent && (strcmp(call->method, "PUT") != 0 || !is_only_stars(absent)))
        return fail(err, ERROR_BAD_INPUT, "a write can carry If-Match, but If-None-Match only as * on PUT");

    const char *tags = call->headers[HEADER_IF_MATCH];
    job->must_exist = tags != NULL;
    if (!tags || is_listed(tags, "*")) return true;
    for (struct token tag; input_next_entry(&tags, &tag);) {
        if (job->if_match_count == MAX_IF_MATCH)
            return fail(err, ERROR_BAD_INPUT, "If-Match may list at most %d versions", MAX_IF_MATCH);
        job->if_match[job->if_match_count++] = version_of_tag(tag);
    }
    return job->if_match_count || fail(err, ERROR_BAD_INPUT, "If-Match is empty: give a quoted version, or *");
}

/* Without its parameters. */
static struct token media_type(const char *text)
{
    return (struct token){text, strcspn(text, ";, \t")};
}

bool input_read_format(struct call *call, struct error *err)
{
    const char *encoding = call->headers[HEADER_CONTENT_ENCODING];
    if (encoding && strcasecmp(encoding, "identity") != 0)
        return fail(err, ERROR_UNSUPPORTED_TYPE, "Content-Encoding %.80s is not supported: send the body as it is",
                    encoding);

    const char *header = call->headers[HEADER_CONTENT_TYPE];
    struct token type = media_type(header ? header : "");
    unsigned formats = call->route->formats;
    for (size_t i = 0; i < COUNT_OF(media_types); i++) {
        call->input.format = media_types[i].format;
        if (formats & FORMAT_BIT(call->input.format) && input_token_is(type, media_types[i].type)) return true;
    }
    return fail(err, ERROR_UNSUPPORTED_TYPE, "Content-Type %.*s is not supported here: send application/json%s or %s",
                QUOTED(type), formats & FORMAT_BIT(FORMAT_TABLE) ? ", text/csv" : "", SAFETENSORS_TYPE);
}

const char *input_client_name(const struct call *call, char name[CLIENT_NAME_SIZE])
{
    const char *text = call->headers[HEADER_CLIENT_NAME];
    if (!text || !*text) text = call->headers[HEADER_USER_AGENT];
    if (!text || !*text) return NULL;
    size_t size = strnlen(text, CLIENT_NAME_SIZE - 1);
    for (int step = 0; step < 3 && (text[size] & 0xc0) == 0x80; step++) size--; /* Cuts between characters. */
    memcpy(name, text, size);
    name[size] = '\0';
    text_mend(name);
    return name;
}

bool input_wants_binary(const struct call *call)
{
    const char *accepted = call->headers[HEADER_ACCEPT];
    double binary = 0, json = 0;
    for (struct token entry; input_next_entry(&accepted, &entry);) {
        const char *weight = memmem(entry.text, entry.size, "q=", 2);
        double quality = weight ? 0 : 1;
        if (weight) number_parse(weight + 2, entry.text + entry.size, &quality);
        if (input_token_is(media_type(entry.text), SAFETENSORS_TYPE)) binary = quality;
        if (input_token_is(media_type(entry.text), JSON_TYPE)) json = quality;
    }
    return binary > 0 && binary >= json;
}
