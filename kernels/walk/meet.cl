/* What a probe and a sphere come to: whether they meet, whether that counts, and what it adds to a sum. Both ways to
 * walk end here. `place` is the sphere's index in tree order. */
#include "kernels/geometry/area.cl"
#include "kernels/walk/scene.cl"

struct meeting {
    struct contact contact;
    double3 centre;
    double radius; /* With the query's. */
    double share;  /* Of the sphere, that the ray's pixel sees. 0 if the ray itself is asked. */
};

INLINE bool meets(const struct scene *scene, uint probe_index, const struct probe *probe, double3 image, uint place,
                  struct meeting *meeting)
{
    const struct search *search = scene->search;
    double4 sphere = scene->exact[place];
    double3 offset =
        PERIODIC ? offset_to_image(probe->origin, sphere.xyz, image, search->cell) : sphere.xyz - probe->origin;
    double radius = sphere.w + probe_radius(search, scene->io, probe_index);
    if (PERIODIC)
        offset = exact_offset(offset, probe->origin, image, radius,
                              PROBE_ROW(const double, search, scene->io, PROBE_ORIGIN, probe_index), scene->given,
                              scene->rows + place, search->cell);
    *meeting = (struct meeting){.centre = sphere.xyz, .radius = radius};
    if (SHRINKING && search->by_gap) {
        meeting->contact = measure_gap(offset, radius);
        return true;
    }
    if (MEANS) {
        double3 image_in_view = image + wraps_of(scene, probe_index);
        if (needs_pixel_means(search, scene->io, sphere.xyz, image_in_view, radius)) {
            meeting->share = pixel_share(search, scene->io, probe_index, sphere.xyz, image_in_view, radius);
            meeting->contact = meet_pixel(probe, offset, radius);
            return meeting->share > 0;
        }
    }
    return touches(probe, offset, radius, RAYS, &meeting->contact);
}

INLINE bool passes_filters(const struct scene *scene, uint probe_index, const struct probe *probe, double3 image,
                           uint place, const struct meeting *meeting)
{
    const struct rows starts = scene->search->range_starts;
    bool skipped = RAYS && scene->search->options.skip_inside &&
                   starts_inside(&meeting->contact,
                                 *AT(const double, scene->io, starts.offset + (ulong)starts.stride * probe_index));
    return !skipped && is_in_layers(scene, place) &&
           !is_excluded(scene, probe_index, probe->origin, place, meeting->centre, image);
}

INLINE double term_of(const struct scene *scene, const struct probe *probe, const struct meeting *meeting,
                      double weight)
{
    __global const struct profile *profile = profile_of(scene->search, scene->io);
    if (MEANS && meeting->share > 0)
        return pixel_term(scene->search, scene->io, meeting->share, meeting->radius, weight);
    return RAYS ? ray_term(profile, probe, &meeting->contact, meeting->radius, weight)
                : point_term(profile, &meeting->contact, meeting->radius, weight);
}
