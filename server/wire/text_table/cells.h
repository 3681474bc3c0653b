/* The lines, cells and numbers of a text table. The text ends at its only NUL. */
#pragma once

#include "wire/text.h"

#define BLANK_RUNS ' '     /* As a separator: any run of spaces and tabs. */
#define SEPARATORS ";\t, " /* In order of preference. */

enum line_kind { LINE_EMPTY, LINE_COMMENT, LINE_CONTENT };

/* A line of nothing but blanks and separators is empty. */
enum line_kind line_classify(const char *line);

const char *line_end(const char *line);

/* The start of the next line, or the NUL. */
const char *line_next(const char *line);

static inline struct phrase line_quote(const char *line)
{
    return text_quote(line, line_end(line));
}

/* Of the line that holds `at`, counted from 1. */
size_t line_number(const char *text, const char *at);

/* Without its quotes and the blanks around it. */
struct text_cell {
    const char *text, *end;
};

static inline size_t cell_length(struct text_cell cell)
{
    return (size_t)(cell.end - cell.text);
}

static inline struct phrase cell_quote(struct text_cell cell)
{
    return text_quote(cell.text, cell.end);
}

struct text_cell cell_trim(struct text_cell cell);

/* In any letter case. */
bool cell_equals(struct text_cell one, struct text_cell other);

/* Whether the cell is one of these blank-separated words, in any letter case, or its plural. */
bool cell_is_among(struct text_cell cell, const char *words);

/* The letters that start the text. Whatever is not ASCII counts as a letter. */
struct text_cell word_at(const char *text);

/* Walks the cells of a row, which is one line unless a quoted cell holds line ends. */
struct cell_walk {
    const char *at; /* Afterwards, in the row's last line. */
    char separator;
    bool done;
};

bool cell_next(struct cell_walk *walk, struct text_cell *cell);

/* With a digit, a sign or a point. The cell is not empty. */
bool cell_starts_as_number(struct text_cell cell);

#define CELL_NUMBER_SIZE 64

struct cell_number {
    double value;
    struct text_cell plain; /* The number as number_parse reads it: within the cell, or in `respelt`. */
    bool decimal_comma;
    char respelt[CELL_NUMBER_SIZE];
};

/* Whether the cell is one number, perhaps with a plus sign, a typographic minus, a decimal comma or Fortran's D. */
bool cell_read_number(struct text_cell cell, struct cell_number *number);
