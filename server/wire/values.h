/* What each number in a request may be, whichever format carries it. */
#pragma once

#include "base/spheres.h"

extern const struct quantity any_real, any_length, any_radius, any_id, any_mask, any_unsigned, any_limit,
    any_neighbours;

static inline bool quantity_admits(const struct quantity *quantity, double value)
{
    return value >= quantity->low && value <= quantity->high;
}

/* Whether the text, which number_parse read as `value`, is such a quantity. */
bool quantity_admits_text(const struct quantity *quantity, double value, const char *text, const char *end);

#define WIDEST_ROW 4

/* One row of a column: a single number, or a short list of reals. */
struct row_type {
    enum element element;
    size_t width;
    const struct quantity *parts[WIDEST_ROW];
    const char *part_names;         /* Of a list. */
    bool nonzero;                   /* The parts may not all be 0. */
    bool endless;                   /* Infinity is allowed too, where the format has it. */
    const struct row_type *shorter; /* NULL, or what all the rows of a tensor may be instead. */
};

extern const struct row_type point_row, direction_row, sphere_row, period_row, radius_range_row;
extern const struct row_type centre_or_sphere_row;
extern const struct row_type id_row, excluded_row, mask_row, weight_row;

/* Rows of one type, in the body or the arena. */
struct column {
    const void *data; /* NULL if the request has no such column. */
    size_t count;
    bool short_rows; /* They are of the shorter type. */
};

static inline size_t row_size(const struct row_type *type)
{
    return type->width * (type->element == ELEMENT_UINT32 ? sizeof(uint32_t) : sizeof(double));
}

/* Stores an admitted number in a column. Every admitted id and mask is exact as a double. */
static inline void element_store(enum element element, void *data, size_t index, double value)
{
    if (element == ELEMENT_DOUBLE) ((double *)data)[index] = value;
    if (element == ELEMENT_INT64) ((int64_t *)data)[index] = (int64_t)value;
    if (element == ELEMENT_UINT32) ((uint32_t *)data)[index] = (uint32_t)value;
}

static inline bool vector_is_zero(const double *vector)
{
    return vector[0] == 0 && vector[1] == 0 && vector[2] == 0;
}
