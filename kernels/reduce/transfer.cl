/* Solves the transfer equation by marching. Between two launches of this kernel, the walk of a plain sum adds up the
 * absorption and emission in one slab of each ray's range. The kernel takes or refuses it, and chooses the next. */
#include "kernels/probes/probe.cl"
#include "kernels/reduce/slab.cl"

/* The next slab aims at this share of the last one's fit. */
#define AIM 0.8f
#define QUIET_FIT 4 /* From here on, the fit says too little about what comes next. */

/* A slab this thin closes in on one ray's opaque surface, and the others of its bundle have their own to find. */
#define THINNEST_IN_LOCKSTEP 0x1p-30

#define BOX_MARGIN 1e-9
#define BEYOND_ALL 4e100 /* The API's coordinates are at most 1e100. */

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
           __global double *sums, __global struct marching_ray *rays, __global double *passed,
           __global double *transmissions, __global double *intensities, __global double *slacks,
           __global double *rests, __global uint *next_order, __global uint *next_size)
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
                              rests + index * search.width,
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

    bool is_forced = active && (makes_up_for_rounding(&search, &path) || is_thinnest(&path));
    float fit = active ? min(fit_for_light(&search, &march, &path), fit_for_depth(&search, &path)) : LARGEST_FIT;
    if (is_forced) fit = max(fit, 1.0f);
    bool in_step = active && march.in_lockstep && !path.ray->goes_alone;
    float common_fit = least_in_bundle(in_step, fit, &least_fit), aim = LARGEST_FIT;
    bool taken = active && (common_fit >= 1 || (fit >= 1 && path.slab[1] >= path.ray->end));
    if (taken) {
        aim = take_slab(&search, &march, io, &path);
        active = path.slab[1] < path.ray->end && has_more_to_see(&search, &path);
    }
    if (active && !taken) note_refusal(&search, &path);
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
