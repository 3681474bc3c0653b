/* Reads the objects that describe probes for the device to make. */
#pragma once

#include "base/query.h"
#include "wire/json/reader.h"

void grid_read(struct reader *reader, enum query_kind kind, struct probes *probes);
void surfaces_read(struct reader *reader, struct probes *probes);

/* Refuses sampling=area, unless the query's rays are the pixels of a map. */
bool grid_check_sampling(const struct query *query, struct error *err);
