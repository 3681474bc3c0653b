/* The grammar of JSON's tokens, by RFC 8259. */
#include "wire/json/token.h"

#include "wire/text.h"
#include "wire/wire.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DEEPEST_NESTING 64

static bool starts_with(const char *text, const char *end, char c)
{
    return text < end && *text == c;
}

/* `text` is just past the backslash. */
static const char *escape_end(const char *text, const char *end, char *decoded)
{
    if (text < end && *text && strchr("\"\\/bfnrt", *text)) return text + 1;
    if (end - text < 5 || *text != 'u') return NULL;

    char digits[5] = "";
    memcpy(digits, text + 1, 4);
    for (size_t i = 0; i < 4; i++)
        if (!isxdigit((unsigned char)digits[i])) return NULL;
    long code = strtol(digits, NULL, 16);
    if (code > 0 && code < 0x80) *decoded = (char)code;
    return text + 5;
}

const char *json_string_end(const char *text, const char *end, char name[JSON_NAME_SIZE])
{
    if (!starts_with(text++, end, '"')) return NULL;
    size_t length = 0;
    while (text && text < end && *text != '"') {
        unsigned char byte = (unsigned char)*text;
        char decoded = NOT_IN_A_NAME;
        if (byte < ' ') return NULL;
        if (byte == '\\') {
            text = escape_end(text + 1, end, &decoded);
        } else if (byte < 0x80) {
            decoded = *text++;
        } else {
            size_t size = text_character_size(text, end);
            text = size ? text + size : NULL;
        }
        if (length < JSON_NAME_SIZE - 1) name[length++] = decoded;
    }
    name[length] = '\0';
    return text && text < end ? text + 1 : NULL;
}

/* Past one digit or more. */
static const char *digits_end(const char *text, const char *end)
{
    const char *first = text;
    while (text < end && is_digit(*text)) text++;
    return text > first ? text : NULL;
}

static const char *whole_part_end(const char *text, const char *end)
{
    if (starts_with(text, end, '-')) text++;
    const char *stop = digits_end(text, end);
    return stop && (*text != '0' || stop == text + 1) ? stop : NULL;
}

bool json_starts_number(const char *text, const char *end)
{
    text = whole_part_end(text, end);
    return text && (!starts_with(text, end, '.') || (text + 1 < end && is_digit(text[1])));
}

static const char *number_end(const char *text, const char *end)
{
    text = whole_part_end(text, end);
    if (text && starts_with(text, end, '.')) text = digits_end(text + 1, end);
    if (!text || !(starts_with(text, end, 'e') || starts_with(text, end, 'E'))) return text;
    text++;
    if (starts_with(text, end, '+') || starts_with(text, end, '-')) text++;
    return digits_end(text, end);
}

static const char *scalar_end(const char *text, const char *end)
{
    static const char *const literals[] = {"true", "false", "null"};
    char name[JSON_NAME_SIZE];
    if (starts_with(text, end, '"')) return json_string_end(text, end, name);
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        size_t length = strlen(literals[i]);
        if ((size_t)(end - text) >= length && memcmp(text, literals[i], length) == 0) return text + length;
    }
    return number_end(text, end);
}

/* Past a member's key and colon. */
static const char *key_end(const char *text, const char *end)
{
    char name[JSON_NAME_SIZE];
    text = json_string_end(json_skip_blanks(text, end), end, name);
    if (text) text = json_skip_blanks(text, end);
    return text && starts_with(text, end, ':') ? text + 1 : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_NESTING.
static const char *value_end(const char *text, const char *end, int depth)
{
    text = json_skip_blanks(text, end);
    bool object = starts_with(text, end, '{');
    if (!object && !starts_with(text, end, '[')) return scalar_end(text, end);
    if (depth == DEEPEST_NESTING) return NULL;

    char closer = object ? '}' : ']';
    text = json_skip_blanks(text + 1, end);
    if (starts_with(text, end, closer)) return text + 1;
    for (;; text++) {
        if (object) text = key_end(text, end);
        if (text) text = value_end(text, end, depth + 1);
        if (!text) return NULL;
        text = json_skip_blanks(text, end);
        if (!starts_with(text, end, ',')) return starts_with(text, end, closer) ? text + 1 : NULL;
    }
}

const char *json_value_end(const char *text, const char *end)
{
    return value_end(text, end, 0);
}

bool wire_is_json(const char *text, size_t size)
{
    const char *end = text + size, *stop = json_value_end(text, end);
    return stop && json_skip_blanks(stop, end) == end;
}
