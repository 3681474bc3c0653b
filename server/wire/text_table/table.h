/* Reads spheres from a text table. docs/formats.md has the rules, which the Python client's reader shares. */
#pragma once

#include "wire/wire.h"

/* The URL's parameters. Starts zeroed. */
struct table_options {
    const char *given; /* The name of one that only a table takes, if there is any. */
    const char *columns, *channels;
    double radius, radius_factor;
    bool has_radius, has_radius_factor, has_cell;
};

/* Fills in the write's list and notes, and its cell if the table states a period and the URL has neither. */
bool table_read(const struct wire_request *request, const struct table_options *options, struct arena *arena,
                struct set_write *write, struct error *err);
