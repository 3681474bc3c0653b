/* Solves the transfer equation by marching. Between two launches of this kernel, the walk of a plain sum adds up the
 * absorption and emission in one slab of each ray's range.
 *
 * A slab with optical depth d and emission J, behind an optical depth t, adds J exp(-t) (1 - exp(-d)) / d. With M for
 * exp(-t) times the emission's magnitudes, that is within M min(d / 2, 1) however both lie within the slab, and the
 * magnitudes give at least M (1 - d). So each slab earns ERROR_BOUND M (1 - d) and spends its error, and what is left
 * is the ray's slack. A slab that would spend too much is refused, and a thinner one is tried. */
#include "kernels/probes/probe.cl"
#include "kernels/reduce/output.cl"
#include "kernels/shared/march.h"

#define ERROR_BOUND 0.0195
#define OWN_ERROR 0.017 /* What any slab may spend, in M. It leaves slack for the dim slabs that come later. */
#define DARK 20         /* The optical depth from behind which no light counts. */
#define DEPTH_BOUND 0.019

/* A slab's fit is how many times as thick it could be. The next one aims at this share of that. */
#define AIM 0.8f
#define QUIET_FIT 4 /* From here on, the fit says too little about what comes next. */
#define LARGEST_FIT 1e30f

/* Thinner slabs than these, relative to their distance and absolutely, are never refused. */
#define THINNEST_SHARE 0x1p-50
#define THINNEST 1e-290

/* A slab this thin closes in on one ray's opaque surface, and the others of its bundle have their own to find. */
#define THINNEST_IN_LOCKSTEP 0x1p-30

#define BOX_MARGIN 1e-9
#define BEYOND_ALL 4e100 /* The API's coordinates are at most 1e100. */

/* One ray's share of the buffers. */
struct light_path {
    __global const double *sums; /* Of the slab: `partials` rows, each with absorption, emission and magnitudes. */
    __global double *slab;
    __global struct marching_ray *ray;
    __global double *passed, *whole; /* Optical depths: before the slab, and of the range. */
    __global double *intensity, *slack;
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

/* Readies the state, and makes the slab the stretch that can hold spheres. False if a sum has overflowed. */
INLINE bool begin_ray(const struct search *search, const struct march *march, __global uchar *io,
                      const struct light_path *path, const struct probe *probe)
{
    const struct query_options *options = &search->options;
    for (uint k = 0; k < options->absorption.count; k++) {
        path->passed[k] = 0;
        path->whole[k] = slab_depth(search, path, k);
    }
    for (uint band = 0; band < options->emission.count; band++) path->intensity[band] = path->slack[band] = 0;
    put_depth(search, io, path, INFINITY);
    *path->ray = (struct marching_ray){.seeks_depth = options->tau > 0 && path->whole[0] >= options->tau};

    double near = 0, far = BEYOND_ALL;
    if (!search->periodic) {
        double3 low = TRIPLE(march->low) - probe->origin, high = TRIPLE(march->high) - probe->origin;
        double margin = BOX_MARGIN * (largest_magnitude(low) + largest_magnitude(high)) + THINNEST +
                        THINNEST_SHARE * 8 * largest_magnitude(probe->origin) + probe_radius(search, io, path->index);
        near = inner(fmin(low * probe->unit, high * probe->unit), 1) - margin;
        far = inner(fmax(low * probe->unit, high * probe->unit), 1) + margin;
    }
    path->slab[0] = near;
    path->slab[1] = far;

    bool finite = true;
    for (uint channel = 0; channel < search->width; channel++) finite &= isfinite(slab_sum(search, path, channel));
    if (!finite) path->whole[0] = NAN;
    return finite;
}

/* Gives a ray the same stretch as its neighbours, as far as its range allows. Every item must call. */
INLINE void line_up(const struct march *march, const struct light_path *path, const struct probe *probe, bool active,
                    __local double2 *stretches)
{
    double2 stretch = active ? vload2(0, path->slab) : (double2)(INFINITY, -INFINITY);
    stretches[get_local_id(0)] = stretch;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!active) return;
    for (uint item = 0; march->in_lockstep && item < BUNDLE_SIZE; item++)
        stretch = (double2)(smaller(stretch.x, stretches[item].x), larger(stretch.y, stretches[item].y));
    path->slab[0] = larger(probe->from, stretch.x);
    path->slab[1] = path->ray->end = smaller(probe->to, stretch.y);
}

/* After a quiet slab, the trouble lies at an unknown place in this one, so it is halved. Otherwise the fit is trusted,
 * until it has failed twice. Then the slab may be too thick by any power of ten, and shrinks ever faster. */
INLINE double thinner_slab(__global struct marching_ray *ray, double from, double to, float fit)
{
    int octaves = ray->streak > 0 ? 1 : ray->streak == 0 ? 4 : 1 << min(-ray->streak, 6);
    float share = max(ray->streak > -2 ? AIM * fit : 0, ldexp(1.0f, -octaves));
    ray->streak = min(ray->streak, 0) - 1;
    ray->refused = to;
    return (to - from) * share;
}

/* Quiet slabs grow ever faster, but close in by halves on what was refused. */
INLINE double following_slab(__global struct marching_ray *ray, double from, double to, float fit)
{
    ray->streak = fit > QUIET_FIT ? max(ray->streak, 0) + 1 : 0;
    if (!ray->streak) return (to - from) * max(AIM * fit, 1.0f / 64);
    double thickness = (to - from) * min(AIM * fit, ldexp(1.0f, min(ray->streak, 64))), rest = ray->refused - to;
    return rest > 0 ? smaller(thickness, ray->streak > 3 ? rest : rest / 2) : thickness;
}

INLINE bool is_thinnest(const struct light_path *path)
{
    return path->slab[1] - path->slab[0] <= larger(THINNEST_SHARE * path->slab[1], THINNEST);
}

INLINE void set_slab(const struct light_path *path, double from, double thickness)
{
    path->slab[0] = from;
    path->slab[1] = smaller(from + larger(thickness, larger(THINNEST_SHARE * from, THINNEST) / 2), path->ray->end);
    path->ray->goes_alone |= thickness < THINNEST_IN_LOCKSTEP * from;
}

/* The least fit of the items that are in step, or else the item's own. `least` starts at LARGEST_FIT. Every item must
 * call. */
INLINE float least_in_bundle(bool in_step, float value, __local uint *least)
{
    if (in_step && value < LARGEST_FIT) atomic_min(least, as_uint(value));
    barrier(CLK_LOCAL_MEM_FENCE);
    return in_step ? as_float(*least) : value;
}

/* A work-group takes a bundle's worth of `order`, which may be NULL or hold NO_PROBE, and a work-item one ray of it.
 * The rays that go on are added to `next_order`, whose size starts at 0. When a ray ends, its row of `transmissions`,
 * which held its optical depths, gets its final values. */
KERNEL(BUNDLE_SIZE)
march_rays(struct search search, struct march march, __global uchar *io, __global const uint *order,
           __global const double *sums, __global struct marching_ray *rays, __global double *passed,
           __global double *transmissions, __global double *intensities, __global double *slacks,
           __global uint *next_order, __global uint *next_size)
{
    __local double2 stretches[BUNDLE_SIZE];
    __local uint least_fit, least_aim, going_on, first_place;
    uint item = get_local_id(0), place = get_global_id(0);
    uint probe_index = place >= march.order_size ? NO_PROBE : order ? order[place] : place;
    bool present = probe_index != NO_PROBE, active = present;
    ulong index = present ? probe_index : 0, absorptions = index * search.options.absorption.count,
          bands = index * search.options.emission.count;
    struct light_path path = {sums + index * search.partials * search.width,
                              AT(double, io, march.slabs) + 2 * index,
                              rays + index,
                              passed + absorptions,
                              transmissions + absorptions,
                              intensities + bands,
                              slacks + bands,
                              index};
    if (item == 0) {
        least_fit = least_aim = as_uint(LARGEST_FIT);
        going_on = 0;
    }
    struct probe probe = {0};
    if (march.is_first && active) {
        probe = load_probe(&search, io, index, true, false);
        active = begin_ray(&search, &march, io, &path, &probe);
    }
    line_up(&march, &path, &probe, march.is_first && active, stretches);

    float fit = active ? min(fit_for_light(&search, &march, &path), fit_for_depth(&search, &path)) : LARGEST_FIT;
    if (active && is_thinnest(&path)) fit = max(fit, 1.0f);
    bool in_step = active && march.in_lockstep && !path.ray->goes_alone;
    float common_fit = least_in_bundle(in_step, fit, &least_fit), aim = LARGEST_FIT;
    bool taken = active && (common_fit >= 1 || (fit >= 1 && path.slab[1] >= path.ray->end));
    if (taken) {
        aim = take_slab(&search, &march, io, &path);
        active = path.slab[1] < path.ray->end && has_more_to_see(&search, &path);
    }
    aim = min(common_fit, least_in_bundle(in_step, active ? aim : LARGEST_FIT, &least_aim));
    if (active) {
        double from = path.slab[0], to = path.slab[1];
        set_slab(&path, taken ? to : from,
                 taken ? following_slab(path.ray, from, to, aim) : thinner_slab(path.ray, from, to, common_fit));
    }
    for (uint k = 0; present && !active && k < search.options.absorption.count; k++)
        path.whole[k] = exp(-path.whole[k]);

    uint rank = active ? atomic_inc(&going_on) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0 && going_on) first_place = atomic_add(next_size, march.keeps_bundles ? BUNDLE_SIZE : going_on);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (march.keeps_bundles ? going_on : active)
        next_order[first_place + (march.keeps_bundles ? item : rank)] = active ? probe_index : NO_PROBE;
}
