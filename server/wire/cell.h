/* Reads `period` and `cell`, the two ways to say how a set repeats. */
#pragma once

#include "wire/json/reader.h"

/* Starts zeroed. A null states nothing. */
struct stated_cell {
    bool has_period, has_cell;
    struct cell_edges of_period, cell;
};

void reader_period(struct reader *reader, struct stated_cell *stated);
void reader_cell(struct reader *reader, struct stated_cell *stated);

/* The cell that was stated, once it has been checked. Only a read-back may have both forms, and they must agree. */
bool settle_cell(const struct stated_cell *stated, bool is_read_back, struct cell_edges *cell, struct error *err);
