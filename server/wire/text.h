/* Users' text and lists of names, and how both appear in an error's detail. */
#pragma once

#include "base/common.h"

/* The entries of a table of names whose bits are set in `mask`. */
struct names {
    const char *const *table;
    uint64_t mask;
};

#define ALL_NAMES(table) ((struct names){table, FIRST_BITS(COUNT_OF(table))})

/* The index of the name in the table, or -1. */
int names_find(struct names names, const char *name);

/* A part of a sentence. It is returned by value, so `text_quote(...).text` lasts to the end of the statement. */
struct phrase {
    char text[400];
};

/* Such as "flat, tree or auto". */
struct phrase names_list(struct names names);

/* The start of the text, as one line of valid UTF-8. */
struct phrase text_excerpt(const char *text, const char *end);

/* The same in double quotes. */
struct phrase text_quote(const char *text, const char *end);

/* The bytes in the UTF-8 character that starts the text, which is not empty, or 0 if it is malformed. */
size_t text_character_size(const char *text, const char *end);

/* Puts a question mark in place of each byte that is not UTF-8. */
void text_mend(char *text);

/* Past the UTF-8 byte order mark, if there is one. */
const char *text_skip_mark(const char *text, const char *end);

static inline bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}
