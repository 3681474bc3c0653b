/* The options of `raysphere serve` and of the library, from flags and from the environment. */
#pragma once

#include "api/api.h"
#include "http/http.h"

#include <stdio.h>

struct options {
    struct http_config http;
    struct api_config api; /* All that the library takes. */
    bool demo;
    const char *api_key_from_file, *read_key_from_file; /* options_read hands them on to `http`. */
    struct arena memory;                                /* Owns the text. */
};

enum options_use { FOR_DAEMON, FOR_LIBRARY };

/* `arguments` ends with NULL. A flag wins over its variable. Release options->memory afterwards, whatever the result.
 */
bool options_read(struct options *options, const char *const *arguments, enum options_use use, struct error *err);

void options_print_help(FILE *out);
