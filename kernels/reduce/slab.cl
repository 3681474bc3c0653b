/* Judges one slab of a ray for mode transfer, and adds its light.
 *
 * A slab with optical depth d and emission J, behind an optical depth t, adds J exp(-t) (1 - exp(-d)) / d. With M for
 * exp(-t) times the emission's magnitudes, that is within M min(d / 2, 1) however both lie within the slab, and the
 * magnitudes give at least M (1 - d). So each slab earns ERROR_BOUND M (1 - d) and spends its error, and what is left
 * is the ray's slack. A slab's fit is how many times as thick it could be. Below 1, it would spend too much. */
#include "kernels/geometry/space.cl"
#include "kernels/shared/march.h"

#define ERROR_BOUND 0.0195
#define OWN_ERROR 0.017 /* What any slab may spend, in M. It leaves slack for the dim slabs that come later. */
#define DARK 20         /* The optical depth from behind which no light counts. */
#define DEPTH_BOUND 0.019
#define LARGEST_FIT 1e30f

/* Thinner slabs than these, relative to their distance and absolutely, are never refused. */
#define THINNEST_SHARE 0x1p-50
#define THINNEST 1e-290

/* One ray's share of the buffers. */
struct light_path {
    __global double *sums; /* Of the slab: `partials` rows, each with absorption, emission and magnitudes. */
    __global double *slab;
    __global struct marching_ray *ray;
    __global double *passed, *whole; /* Optical depths: before the slab, and of the range. */
    __global double *intensity, *slack;
    __global double *rest; /* The sums of the last slab that was refused, less those taken since. */
    uint index;
};

INLINE double slab_sum(const struct search *search, const struct light_path *path, uint channel)
{
    double sum = 0;
    for (uint i = 0; i < search->partials; i++) sum += path->sums[(ulong)i * search->width + channel];
    return sum;
}

INLINE double slab_depth(const struct search *search, const struct light_path *path, uint absorption)
{
    return larger(slab_sum(search, path, absorption), 0);
}

INLINE uint absorption_of(const struct search *search, uint band)
{
    return search->options.absorption.count > 1 ? band : 0;
}

/* Single precision is ample here, and some devices have little else. */
INLINE double dimming(double optical_depth)
{
    return optical_depth > DARK ? 0 : exp(-(float)optical_depth);
}

INLINE double escaping_share(double d)
{
    return d < 1e-6 ? 1 : d > 40 ? 1 / d : -expm1(-(float)d) / (float)d;
}

INLINE double error_of(double d)
{
    return smaller(d / 2, 1);
}

INLINE float as_fit(double allowed, double used)
{
    return allowed < LARGEST_FIT * used ? convert_float_rtz(allowed / used) : LARGEST_FIT;
}

INLINE float fit_for_light(const struct search *search, const struct march *march, const struct light_path *path)
{
    float least = LARGEST_FIT;
    for (uint band = 0; band < search->options.emission.count; band++) {
        uint k = absorption_of(search, band);
        double d = slab_depth(search, path, k);
        double light = fabs(slab_sum(search, path, march->magnitudes + band)) * dimming(path->passed[k]);
        /* Spreading the slack over an optical depth of 2, or over what is left, takes the fewest slabs. */
        float share = as_fit(d, smaller(larger(path->whole[k] - path->passed[k], THINNEST), 2));
        double allowed = OWN_ERROR * light + min(share, 0.5f) * path->slack[band];
        float fit = as_fit(allowed, light * error_of(d));
        least = min(least, fit < 1 ? as_fit(allowed, light * d / 2) : fit);
    }
    return least;
}

/* The slab in which `tau` is reached must be thin. One that can be no such slab aims to end just short of it. */
INLINE float aim_at_depth(double tau, double passed, double d)
{
    return as_fit(larger(tau - passed, DEPTH_BOUND * tau), d);
}

INLINE bool reaches_depth(const struct search *search, const struct light_path *path, double d)
{
    return path->ray->seeks_depth && path->passed[0] + d >= search->options.tau;
}

INLINE float fit_for_depth(const struct search *search, const struct light_path *path)
{
    double d = slab_depth(search, path, 0), tau = search->options.tau;
    if (!reaches_depth(search, path, d) || d <= DEPTH_BOUND * tau) return LARGEST_FIT;
    return min(aim_at_depth(tau, path->passed[0], d), 0.99f);
}

INLINE void put_depth(const struct search *search, __global uchar *io, const struct light_path *path, double depth)
{
    ulong column = search->columns[FIELD_DEPTH];
    if (column == ABSENT) return;
    if (search->options.single_precision)
        AT(float, io, column)[path->index] = depth;
    else
        AT(double, io, column)[path->index] = depth;
    /* The host looks for overflow in the transmission. */
    if (search->options.single_precision && isfinite(depth) && !isfinite((float)depth)) path->whole[0] = NAN;
}

/* Returns the fit that the search for `depth` gives the next slab. */
INLINE float take_slab(const struct search *search, const struct march *march, __global uchar *io,
                       const struct light_path *path)
{
    const struct query_options *options = &search->options;
    for (uint band = 0; band < options->emission.count; band++) {
        uint k = absorption_of(search, band);
        double d = slab_depth(search, path, k), dimmed = dimming(path->passed[k]);
        path->intensity[band] += slab_sum(search, path, options->absorption.count + band) * dimmed * escaping_share(d);
        double light = fabs(slab_sum(search, path, march->magnitudes + band)) * dimmed;
        path->slack[band] = larger(path->slack[band] + light * (ERROR_BOUND * larger(1 - d, 0) - error_of(d)), 0);
    }
    for (uint channel = 0; channel < search->width && path->slab[0] <= path->ray->refused && !march->is_first;
         channel++)
        path->rest[channel] -= slab_sum(search, path, channel);
    double d = slab_depth(search, path, 0);
    if (reaches_depth(search, path, d)) {
        double share = smaller((options->tau - path->passed[0]) / d, 1);
        put_depth(search, io, path, fma(share, path->slab[1] - path->slab[0], path->slab[0]));
        path->ray->seeks_depth = false;
    }
    for (uint k = 0; k < options->absorption.count; k++) path->passed[k] += slab_depth(search, path, k);
    return path->ray->seeks_depth ? aim_at_depth(options->tau, path->passed[0], d) : LARGEST_FIT;
}

INLINE bool has_more_to_see(const struct search *search, const struct light_path *path)
{
    bool more = path->ray->seeks_depth;
    for (uint band = 0; band < search->options.emission.count; band++)
        more |= path->passed[absorption_of(search, band)] <= DARK;
    return more;
}

INLINE void note_refusal(const struct search *search, const struct light_path *path)
{
    for (uint channel = 0; channel < search->width; channel++) path->rest[channel] = slab_sum(search, path, channel);
    path->ray->refused_depth = 0;
    for (uint k = 0; k < search->options.absorption.count; k++) path->ray->refused_depth += path->rest[k];
}

/* In gas so thick that a sum's rounding is itself too much, a slab is refused while its parts all come out empty, and
 * the ray would creep on for ever. So if the parts, with this last one, lack most of the optical depth, it gets the
 * rest of the refused slab's sums. True if it did. */
INLINE bool makes_up_for_rounding(const struct search *search, const struct light_path *path)
{
    if (fabs(path->slab[1] - path->ray->refused) > THINNEST_SHARE * path->ray->refused) return false;
    double lacking = 0;
    for (uint k = 0; k < search->options.absorption.count; k++) lacking += path->rest[k] - slab_sum(search, path, k);
    if (!(path->ray->refused_depth > 0 && lacking > path->ray->refused_depth / 2)) return false;
    for (ulong i = 0; i < (ulong)search->partials * search->width; i++)
        path->sums[i] = i < search->width ? path->rest[i] : 0;
    return true;
}
