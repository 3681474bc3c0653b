/* The lines, cells and numbers of a text table. The text ends at its only NUL. */
#pragma once

#include "base/common.h"

#define BLANK_RUNS ' ' /* As a separator: any run of spaces and tabs. */

enum line_kind { LINE_EMPTY, LINE_COMMENT, LINE_CONTENT };

/* A line of nothing but blanks and separators is empty. */
enum line_kind line_classify(const char *line);

const char *line_end(const char *line);

/* The start of the next line, or the NUL. */
const char *line_next(const char *line);

/* Of the line that holds `at`, counted from 1. */
size_t line_number(const char *text, const char *at);

/* Without its quotes and the blanks around it. */
struct cell {
    const char *text, *end;
};

/* Walks the cells of a row, which is one line unless a quoted cell holds line ends. */
struct cell_walk {
    const char *at; /* Afterwards, in the row's last line. */
    char separator;
    bool done;
};

bool cell_next(struct cell_walk *walk, struct cell *cell);

#define CELL_NUMBER_SIZE 64

struct cell_number {
    double value;
    struct cell plain; /* The number as number_parse reads it: within the cell, or in `respelt`. */
    bool decimal_comma;
    char respelt[CELL_NUMBER_SIZE];
};

/* Whether the cell is one number. It may have a plus sign, a typographic minus, a decimal comma, or Fortran's D for E.
 */
bool cell_read_number(struct cell cell, struct cell_number *number);
