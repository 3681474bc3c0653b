/* Moves a sphere into the bundle's frame in double precision, once for all the probes, and leaves it in local memory.
 */
#include "kernels/bundle/frame.cl"
#include "kernels/bundle/lines.cl"

/* Between this radius and its inverse, a weight over its cube stays within the range of doubles. */
#define SMALLEST_STAGED_RADIUS 1e-50

/* A weight keeps the bundle's exponent while it lies within so many powers of two of that. */
#define EXPONENT_SLACK 80

/* The shares of more boxes than this would drown in the roundings of floats. */
#define MOST_BOXES (FLAT ? 0x1p16f : 0x1p17f)

/* False if the sphere has no share in any of the bundle's boxes, or is unusual. */
INLINE bool stage_footprint(const struct scene *scene, __local const struct frame *frame,
                            const struct footprint *footprint, struct staged_footprint *staged)
{
    const struct search *search = scene->search;
    /* Counting from the nearest face keeps the digits that matter. Of a tiny sphere, all others are out of reach. */
    double3 face = rint(footprint->centre);
    float3 offset = convert_float3((footprint->centre - face) * footprint->scale),
           step = convert_float3(footprint->scale);
    offset = step > 4 ? clamp(offset, -2.0f, 2.0f) : offset;
    step = min(step, 4.0f);
    float3 per_step = native_recip(step),
           own_face = convert_float3(
               face - (double3)(frame->first_box[0], frame->first_box[1], RAYS ? 0 : frame->first_box[2]));
    float3 first = max(own_face + floor((offset - 1) * per_step), 0.0f);
    float3 last = min(own_face + floor((offset + 1) * per_step),
                      (float3)(frame->last_box[0], frame->last_box[1], RAYS ? 0 : frame->last_box[2]));
    float3 start = fma(first - own_face, step, -offset), boxes = max(2 * per_step, 1.0f), counts = last - first + 1;
    if (RAYS) {
        __global const struct boxes *grid = boxes_of(search, scene->io);
        float from = depth_in(grid, footprint, frame->range[0]), to = depth_in(grid, footprint, frame->range[1]);
        start.z = greater(from, -1);
        step.z = lesser(to, 1) - start.z;
        if (!(step.z > 0)) return false;
        staged->kind |= step.z < 2 ? CUT : 0;
        boxes.z = greater(2 / (to - from), 1);
        first.z = counts.z = 0;
    }
    if (boxes.x * boxes.y * boxes.z > MOST_BOXES) staged->kind |= UNUSUAL;
    if (staged->kind & UNUSUAL || counts.x < 1 || counts.y < 1 || (!RAYS && counts.z < 1)) return false;
    if ((counts.x + 1) * (counts.y + 1) * (counts.z + 1) > MOST_CORNERS || any(first + counts > 255)) {
        staged->kind |= UNUSUAL;
        return false;
    }
    staged->start = start;
    staged->step = step;
    staged->first_box.xyz = convert_uchar3(first);
    staged->box_counts.xyz = convert_uchar3(counts);
    return true;
}

/* `unit` turns a weight into what multiplies the terms of the test. Returns the first channel's. */
INLINE float stage_weights(const struct bundle *bundle, const double *weights, double unit, uint index)
{
    float scaled[4] = {0, 0, 0, 0};
    bool rescaled = false;
    EACH_CHANNEL {
        double weight = weights[k] * unit;
        int own = clamp((int)(as_ulong(weight) >> 52 & 0x7ff) - 1023, -1022, 1022);
        bool fits = weight == 0 || abs(own - bundle->exponents[k]) <= EXPONENT_SLACK;
        int exponent = bundle->common->exponents[k][index] = fits ? bundle->exponents[k] : own;
        scaled[k] = weight * power_of_two(-exponent);
        rescaled |= !fits;
    }
    if (CHANNELS) bundle->common->weights[index] = (float4)(scaled[0], scaled[1], scaled[2], scaled[3]);
    tell(bundle, SOME_RESCALED, rescaled);
    return scaled[0];
}

/* Whether a ball at `centre` stays clear of the probes' bounds. Rays that fan out are bounded only in depth. */
INLINE bool is_out_of_bounds(__local const struct frame *frame, float3 centre, float radius)
{
    float3 beyond = max(max(vload3(0, frame->low) - centre, centre - vload3(0, frame->high)), 0.0f);
    if (RAYS && !frame->parallel) beyond.xy = 0;
    return dot(beyond, beyond) > radius * radius;
}

/* `place` is the sphere's index in tree order. */
INLINE void stage(const struct scene *scene, const struct bundle *bundle, uint place)
{
    const struct search *search = scene->search;
    __local struct common *common = bundle->common;
    __local const struct frame *frame = &common->frame;
    struct kernel_shape shape = shape_in(scene);
    struct staged staged = {.place = place};
    double4 sphere = scene->exact[place];
    uint row = needs_rows(search) || search->excludes ? scene->rows[place] : 0;
    /* These lie anywhere in memory, so all are asked for before any is used. */
    double weights[CHANNELS_AT_ONCE];
    EACH_CHANNEL {
        uint channel = CHANNELS ? bundle->first_channel + k : 0;
        weights[k] = SPREADS                                   ? 1
                     : SUMS && channel < channel_count(search) ? weight_in(scene, channel_column(scene, channel), row)
                                                               : 0;
    }
    if (!is_in_layers(scene, place)) return;

    double3 image = PERIODIC ? TRIPLE(common->region.image) : 0, origin = TRIPLE(frame->origin);
    double3 centre =
        into_frame(frame, PERIODIC ? offset_to_image(origin, sphere.xyz, image, search->cell) : sphere.xyz - origin);
    double radius = sphere.w + query_radius(scene);
    float3 high = convert_float3(centre), low = convert_float3(centre - convert_double3(high));
    float size = fabs(high.x) + fabs(high.y) + fabs(high.z), own_radius = radius * frame->scale;
    float blur =
        fma(0x1p-47f, size, frame->blur) + (PERIODIC ? (float)(image_error(image, search->cell) * frame->scale) : 0);
    float thick_radius = fma(own_radius + (MEANS ? (float)(search->box_reach * frame->scale) : 0), 1.001f, 8 * blur);
    float reach = fma(0x1p-21f, size, thick_radius);
    if (is_out_of_bounds(frame, high, reach)) return;
    if (RAYS && !(high.z - reach > frame->uncut_from && high.z + reach < frame->uncut_to)) staged.kind |= CUT;

    __global const struct boxes *boxes = boxes_of(search, scene->io);
    struct footprint footprint;
    bool is_mean = MEANS && find_footprint(search, boxes, sphere.xyz, image + TRIPLE(frame->wraps), frame->range[0],
                                           frame->range[1], &radius, &footprint);
    bool fits_floats = is_mean ? !search->excludes && !(staged.kind & CUT && search->options.skip_inside)
                               : own_radius >= 0x1p24f * blur && radius >= SMALLEST_STAGED_RADIUS &&
                                     radius <= 1 / SMALLEST_STAGED_RADIUS;
    /* What is made of it then depends on each ray's range. */
    if (MEANS && staged.kind & CUT && !frame->same_ranges && !is_always_wide(boxes, sphere.w + query_radius(scene)))
        fits_floats = false;
    if (!is_in_step(scene, bundle) || !fits_floats || may_be_excluded_twin(scene, place)) staged.kind |= UNUSUAL;

    if (is_mean && !(staged.kind & UNUSUAL)) {
        struct staged_footprint small = {0};
        if (stage_footprint(scene, frame, &footprint, &small)) {
            uint index = STAGED - 1 - add_to(&common->staged_footprints, 1);
            small.weight = stage_weights(bundle, weights, mean_of(shape, boxes, 1.0 / WHOLE_SHARE, radius), index);
            common->footprints[index] = small;
            stage_line(scene, bundle, row, index);
        }
        if (!(small.kind & UNUSUAL)) return;
        staged.kind |= UNUSUAL;
    }

    uint index = add_to(&common->staged_spheres, 1);
    if (search->excludes) common->ids[index] = id_of(scene, row);
    COARSEN(high.xy, low.xy, frame->grain);
    staged.across = (float4)(high.xy, low.xy);
    double per_radius = staged.kind & UNUSUAL ? 1 / thick_radius : 1 / (radius * frame->scale);
    staged.per_radius = per_radius;
    staged.depth[0] = high.z;
    staged.depth[1] = low.z;
#pragma unroll
    for (int end = 0; end < 2 && RAYS && frame->level; end++)
        staged.depth[end] =
            clamp((float)(fma(frame->range[end], frame->scale, -centre.z) * per_radius), -FAR_AWAY, FAR_AWAY);
    staged.scale = per_radius * per_radius * (RAYS && SUMS && !shape.flat ? CHORD_SPAN : 1);
    if (SUMS) {
        per_radius *= frame->scale;
        double unit = per_radius * per_radius * (RAYS ? 1 : per_radius);
        if (shape.flat) unit = shape.normalised ? unit * (3 / (4 * M_PI)) : RAYS ? radius : 1;
        staged.weight = stage_weights(bundle, weights, staged.kind & UNUSUAL ? 0 : unit, index);
    }
    bool doubts_ends =
        RAYS && (search->options.skip_inside || (SUMS && frame->thinnest * staged.per_radius < 2 * THIN_STRETCH));
    tell(bundle, SOME_CUT, staged.kind & CUT);
    tell(bundle, SOME_DOUBT, staged.kind & UNUSUAL || (staged.kind & CUT && doubts_ends));
    common->staged[index] = staged;
    if (!(staged.kind & UNUSUAL)) stage_line(scene, bundle, row, index);
}
