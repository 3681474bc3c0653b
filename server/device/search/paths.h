/* The host's side of mode paths: the rules that the walk gets, and the tallies of what it found. */
#pragma once

#include "device/search/reducers.h"
#include "kernels/shared/paths.h"

struct path_rules path_rules_for(const struct search_request *request);

/* Adds a search's paths to the query's results, one by one or to its tallies. */
void deliver_paths(struct run *run);
