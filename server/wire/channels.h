/* Channels' names, as a request gives them. */
#pragma once

#include "wire/json/reader.h"

/* Refuses text that is not spelled as a channel's name. `weight` passes, since a query may name it. */
bool channel_check_spelling(const char *text, const char *end, struct error *err);

/* Appends the name of a channel that is to be written. Refuses a bad spelling, `weight`, a repeat and one too many. */
bool channel_names_add(struct channel_names *channels, const char *text, const char *end, struct error *err);

/* Reads a string that is spelled as a channel's name, `weight` included. */
void reader_channel(struct reader *reader, char name[CHANNEL_NAME_SIZE]);

/* The channels that a write carries, in the order of the request. */
struct channel_columns {
    struct channel_names names;
    struct column columns[MAX_CHANNELS];
};

/* Makes a place for the column of this name. NULL if the reader has failed. */
struct column *channel_columns_add(struct channel_columns *channels, struct reader *reader, const char *name);
