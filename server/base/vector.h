/* The little geometry that the host does. */
#pragma once

#include <math.h>
#include <string.h>

struct vector {
    double x, y, z;
};

static inline struct vector vector_at(const double *values)
{
    return (struct vector){values[0], values[1], values[2]};
}

static inline void vector_store(struct vector v, double *values)
{
    memcpy(values, &v, sizeof v);
}

static inline struct vector scaled(struct vector v, double factor)
{
    return (struct vector){v.x * factor, v.y * factor, v.z * factor};
}

/* a + factor b */
static inline struct vector moved(struct vector a, double factor, struct vector b)
{
    return (struct vector){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static inline double inner(struct vector a, struct vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline struct vector cross(struct vector a, struct vector b)
{
    return (struct vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double largest_magnitude(struct vector v)
{
    return fmax(fabs(v.x), fmax(fabs(v.y), fabs(v.z)));
}

static inline double length_of(struct vector v)
{
    return hypot(hypot(v.x, v.y), v.z);
}

/* Along x for zeros, as in the kernels. */
static inline struct vector unit_along(struct vector v)
{
    double largest = largest_magnitude(v);
    if (largest == 0) return (struct vector){1, 0, 0};
    v = (struct vector){v.x / largest, v.y / largest, v.z / largest};
    return scaled(v, 1 / sqrt(inner(v, v)));
}
