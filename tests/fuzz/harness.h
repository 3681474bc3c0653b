/* What the fuzz targets share. An input is one line such as "rays mode=sum&radius=1", and then the body. The first word
 * picks the reader: rays, points, patch, get-rays, get-points, or else put. */
#pragma once

#include "wire/wire.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                          \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                \
        }                                                                           \
    } while (0)

/* libFuzzer's entry point. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MOST_PARAMETERS 16

struct trial {
    struct wire_request request;
    struct parameter parameters[MOST_PARAMETERS];
    char line[256]; /* Starts with the first word, ended by a NUL. */
    struct arena arena;
    struct query query;
    struct set_write write;
};

/* The body is a copy of exactly its own size, so that the sanitizer sees a read past its NUL. */
void trial_begin(struct trial *trial, enum wire_format format, const uint8_t *data, size_t size);

/* Replaces the body with room for `size` bytes, for the caller to fill. The old one lasts until trial_end. */
char *trial_new_body(struct trial *trial, size_t size);

/* Returns whether the request was accepted. Aborts if it was and breaks a promise that the engine relies on, or if it
 * was refused without a whole sentence in UTF-8. */
bool trial_run(struct trial *trial);

void trial_end(struct trial *trial);
