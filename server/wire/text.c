/* Users' text and lists of names, and how both appear in an error's detail. */
#include "wire/text.h"

#include <stdio.h>
#include <string.h>

#define LONGEST_EXCERPT 60

int names_find(struct names names, const char *name)
{
    for (uint64_t rest = names.mask; rest; rest &= rest - 1) {
        int index = __builtin_ctzll(rest);
        if (names.table[index][0] == name[0] && strcmp(names.table[index], name) == 0) return index;
    }
    return -1;
}

struct phrase names_list(struct names names)
{
    struct phrase list = {""};
    for (uint64_t rest = names.mask; rest; rest &= rest - 1) {
        size_t used = strlen(list.text);
        const char *joint = rest & (rest - 1) ? ", " : " or ";
        snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? joint : "",
                 names.table[__builtin_ctzll(rest)]);
    }
    return list;
}

static struct phrase excerpt_between(const char *quote, const char *text, const char *end)
{
    struct phrase excerpt;
    char *out = stpcpy(excerpt.text, quote);
    while (text < end && out < excerpt.text + LONGEST_EXCERPT) {
        size_t size = text_character_size(text, end);
        if (*text == '\t') {
            *out++ = ' ';
            text++;
        } else if (size && (unsigned char)*text >= ' ') {
            out = mempcpy(out, text, size);
            text += size;
        } else {
            out += snprintf(out, sizeof "\\xff", "\\x%02x", (unsigned char)*text++);
        }
    }
    stpcpy(stpcpy(out, text < end ? "..." : ""), quote);
    return excerpt;
}

struct phrase text_excerpt(const char *text, const char *end)
{
    return excerpt_between("", text, end);
}

struct phrase text_quote(const char *text, const char *end)
{
    return excerpt_between("\"", text, end);
}

size_t text_character_size(const char *text, const char *end)
{
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return 1;

    size_t size = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > (size_t)(end - text)) return 0;
    uint32_t code = bytes[0] & (0x7fu >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_code[size] && code <= 0x10ffff && !surrogate ? size : 0;
}

const char *text_skip_mark(const char *text, const char *end)
{
    return end - text >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

void text_mend(char *text)
{
    for (const char *end = strchr(text, '\0'); text < end;) {
        size_t size = text_character_size(text, end);
        if (!size) *text = '?';
        text += MAX(size, 1);
    }
}
