/* The tables of quantities and row types. */
#include "wire/values.h"

#include "base/spheres.h"
#include "wire/number.h"

const struct quantity any_real = {-MAX_MAGNITUDE, MAX_MAGNITUDE, false, "a number from -1e100 to 1e100"};
const struct quantity any_length = {0, MAX_MAGNITUDE, false, "a number from 0 to 1e100"};
const struct quantity any_radius = {0, MAX_MAGNITUDE, false, "a radius from 0 to 1e100"};
const struct quantity any_id = {0, MAX_ID, true, "a whole number from 0 to 2^53-1"};
const struct quantity any_mask = {0, UINT32_MAX, true, "a whole number from 0 to 2^32-1"};
const struct quantity any_unsigned = {0, 0x1p64, true, "a whole number from 0 to 2^64-1"};
const struct quantity any_limit = {1, 0x1p64, true, "a whole number from 1 to 2^64-1"};
const struct quantity any_neighbours = {1, MAX_NEIGHBOURS, true, "a whole number from 1 to 256"};
static const struct quantity id_or_none = {-1, MAX_ID, true, "an id from 0 to 2^53-1, or -1 for none"};

const struct row_type point_row = {.width = 3, .parts = {&any_real, &any_real, &any_real}, .part_names = "x,y,z"};
const struct row_type direction_row = {
    .width = 3, .parts = {&any_real, &any_real, &any_real}, .part_names = "x,y,z", .nonzero = true};
const struct row_type sphere_row = {
    .width = 4, .parts = {&any_real, &any_real, &any_real, &any_radius}, .part_names = "x,y,z,r"};
const struct row_type centre_or_sphere_row = {.width = 4,
                                              .parts = {&any_real, &any_real, &any_real, &any_radius},
                                              .part_names = "x,y,z,r",
                                              .shorter = &point_row};
const struct row_type period_row = {
    .width = 3, .parts = {&any_length, &any_length, &any_length}, .part_names = "Lx,Ly,Lz"};
const struct row_type radius_range_row = {.width = 2, .parts = {&any_radius, &any_radius}, .part_names = "low,high"};

const struct row_type id_row = {.element = ELEMENT_INT64, .width = 1, .parts = {&any_id}};
const struct row_type excluded_row = {.element = ELEMENT_INT64, .width = 1, .parts = {&id_or_none}};
const struct row_type mask_row = {.element = ELEMENT_UINT32, .width = 1, .parts = {&any_mask}};
const struct row_type weight_row = {.width = 1, .parts = {&any_real}};

bool quantity_admits_text(const struct quantity *quantity, double value, const char *text, const char *end)
{
    uint64_t magnitude;
    return quantity_admits(quantity, value) && (!quantity->whole || number_is_whole(text, end, &magnitude));
}
