/* Channels' names, as a request gives them. */
#pragma once

#include "base/spheres.h"

/* Refuses text that is not spelled as a channel's name. `weight` passes, since a query may name it. */
bool channel_check_spelling(const char *text, const char *end, struct error *err);

/* Appends the name of a channel that is to be written. Refuses a bad spelling, `weight`, a repeat and one too many. */
bool channel_names_add(struct channel_names *channels, const char *text, const char *end, struct error *err);
