/* What a probe and a sphere come to: whether they meet, whether that counts, and what it adds to a sum. Both ways to
 * walk end here. `place` is the sphere's index in tree order. */
#include "kernels/geometry/images.cl"
#include "kernels/geometry/means.cl"
#include "kernels/walk/scene.cl"

struct meeting {
    struct contact contact;
    double3 centre;
    double radius;              /* With the query's. */
    bool is_mean;               /* The probe's box is asked, and not the probe itself. */
    struct footprint footprint; /* If so. It counts from that box. */
};

/* The contact serves the filters, and tells which walker takes the sphere: the one whose stretch comes closest. */
INLINE bool meets_box(const struct scene *scene, uint probe_index, const struct probe *probe, double3 offset,
                      struct meeting *meeting)
{
    __global const struct boxes *boxes = boxes_of(scene->search, scene->io);
    meeting->is_mean = true;
    meeting->footprint.centre -= box_of(boxes, probe_index);
    double3 low, high;
    find_box(boxes, &meeting->footprint, probe->from, probe->to, &low, &high);
    double3 nearest = fmax(fmax(low, -high), 0);
    if (inner(nearest, nearest) >= 1 || low.z > high.z) return false;

    struct contact *contact = &meeting->contact;
    *contact = pass_centre(probe, offset, RAYS);
    if (scene->search->options.skip_inside)
        contact->half_chord = sqrt(larger(meeting->radius * meeting->radius - contact->impact_squared, 0));
    contact->distance = contact->exit = larger(smaller(contact->approach, probe->to), probe->from);
    return true;
}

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
    if (MEANS && find_footprint(search, boxes_of(search, scene->io), sphere.xyz, image + wraps_of(scene, probe_index),
                                probe->from, probe->to, &meeting->radius, &meeting->footprint))
        return meets_box(scene, probe_index, probe, offset, meeting);
    return touches(probe, offset, meeting->radius, RAYS, &meeting->contact);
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

INLINE struct kernel_shape shape_in(const struct scene *scene)
{
    struct kernel_shape shape = shape_of(scene->search, scene->profile);
    if (BUNDLED) shape.flat = FLAT;
    return shape;
}

/* What the sphere adds to a point, or to a ray between two distances within its range. */
INLINE double term_of(const struct scene *scene, const struct meeting *meeting, double from, double to, double weight)
{
    struct kernel_shape shape = shape_in(scene);
    if (MEANS && meeting->is_mean) {
        __global const struct boxes *boxes = boxes_of(scene->search, scene->io);
        double3 low, high;
        find_box(boxes, &meeting->footprint, from, to, &low, &high);
        return mean_of(shape, boxes, weight * share_of_box(shape, boxes->warp, low, high), meeting->radius);
    }
    return RAYS ? ray_term(shape, &meeting->contact, meeting->radius, from, to, weight)
                : point_term(shape, &meeting->contact, meeting->radius, weight);
}

/* The distances along a ray's line outside which the sphere adds nothing, but for their rounding. */
INLINE struct interval span_of(const struct scene *scene, const struct meeting *meeting)
{
    double middle = meeting->contact.approach, half_length = meeting->contact.half_chord;
    if (MEANS && meeting->is_mean) {
        double side = boxes_of(scene->search, scene->io)->sides[2];
        middle = meeting->footprint.centre.z * side;
        half_length = side / meeting->footprint.scale.z;
    }
    return (struct interval){middle - half_length, middle + half_length};
}
