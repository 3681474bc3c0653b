/* The options of `raysphere serve`, from flags and from the environment. */
#pragma once

#include "base/block.h"
#include "engine/engine.h"
#include "http/http.h"

#include <stdio.h>

struct options {
    struct http_config http;
    struct engine_config engine;
    const char *database;
    uint64_t log_rows;
    bool demo;
    const char *api_key_from_file, *read_key_from_file; /* options_read hands them on to `http`. */
    struct arena memory; /* Owns the text that is not in the arguments or the environment. */
};

/* `arguments` ends with NULL. A flag wins over its variable. Release options->memory afterwards, whatever the result.
 */
bool options_read(struct options *options, char **arguments, struct error *err);

void options_print_help(FILE *out);
