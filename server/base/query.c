/* Names and sizes of the parts of a query. */
#include "base/query.h"

const char *const kind_names[NUM_KINDS] = {"rays", "points"};
const char *const mode_names[NUM_MODES] = {"hits", "count", "any", "sum", "intervals", "covered"};
const char *const method_names[NUM_METHODS] = {"auto", "flat", "tree"};
const char *const profile_names[NUM_PROFILES] = {"uniform", "cubic_spline", "wendland_c2"};
const char *const field_names[NUM_FIELDS] = {"id",       "distance", "exit",   "sphere",
                                             "position", "approach", "impact", "image"};

static size_t real_size(const struct query_options *options)
{
    return options->single_precision ? sizeof(float) : sizeof(double);
}

size_t field_size(const struct query_options *options, enum field field)
{
    return field_width(field) * (field_is_integer(field) ? sizeof(int64_t) : real_size(options));
}

size_t value_size(const struct query_options *options)
{
    if (options->mode == MODE_ANY) return sizeof(uint8_t);
    return options->mode == MODE_COUNT ? sizeof(int64_t) : real_size(options);
}
