/* Sets and writes to them as plain data, whichever format they came in. */
#pragma once

#include "base/common.h"

#define SET_NAME_SIZE 65 /* With the NUL. */
#define MAX_ID ((INT64_C(1) << 53) - 1)
#define MAX_MAGNITUDE 1e100

/* Columns of `count` rows, aligned to their element size. The list does not own them. */
struct sphere_list {
    size_t count;
    const double *spheres;  /* x, y, z and radius for each row. */
    const int64_t *ids;     /* NULL: the row number. */
    const uint32_t *layers; /* NULL: 1, or in a patch what the sphere had. */
    const double *weights;  /* NULL: likewise. */
};

/* Uniform random spheres, made on the device. */
struct recipe {
    uint64_t count, seed;
    double low[3], high[3];
    double radius[2];
};

enum write_kind { WRITE_PUT, WRITE_GENERATE, WRITE_PATCH, WRITE_DELETE };

/* Each value is in range by itself. What needs the whole set (repeated ids, radii against the period, the number of
 * spheres) is the engine's to refuse. */
struct set_write {
    enum write_kind kind;
    struct sphere_list list; /* PUT and PATCH. A patch with spheres has ids. */
    struct recipe recipe;    /* GENERATE. */
    const int64_t *deleted;  /* PATCH. */
    size_t deleted_count;
    double period[3]; /* PUT and GENERATE; 0 leaves an axis open. */
    bool durable;     /* PUT and GENERATE. */
};

struct set_info {
    char name[SET_NAME_SIZE];
    uint64_t version, count;
    double low[3], high[3]; /* Radii included. Meaningless unless the set is resident and not empty. */
    double max_radius;      /* Likewise. */
    double period[3];
    bool durable;
    bool resident; /* False for a stored set that the device has no room for. */
    uint64_t device_bytes;
};

/* In milliseconds. `build` runs from the spheres on the device to the finished tree. */
struct write_timing {
    double queue, upload, build, store, total;
};
