/* The files that the build puts inside the binary: kernels, migrations, the OpenAPI document and the web page. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *path; /* From the root of the source tree, such as "kernels/primitives/scan.cl". */
    const char *data; /* Followed by a NUL that `size` leaves out. */
    size_t size;
};

/* Sorted by path, and ended by an entry whose path is NULL. */
extern const struct embedded_file embedded_files[];

/* NULL if there is no such file. */
const struct embedded_file *embedded_find(const char *path);
