/* Moves a bundle's probes into a frame of its own, in which pairs of floats hold them to 2^-42 of the bundle's width.
 * This and the staging of each sphere are all that a bundle does in double precision for most pairs. */
#include "kernels/bundle/state.cl"

/* Rays that fan out further would lose digits in their distances from a centre. */
#define STEEPEST_SLOPE 1

/* Keeps all products of lengths within the range of floats. */
#define LONGEST_IN_FRAME 0x1p28f

/* What the rounding of a turned grid may leave between the depths of its origins. */
#define LEVEL_TOLERANCE 0x1p-47f

#define MOST_BOXES_APART 0x1p22f

/* A value as the sum of two floats. */
#define SPLIT(value, high, low) ((high) = (float)(value), (low) = (float)((value) - (high)))

/* Moves what the high part has below the frame's grain to the low one. */
#define COARSEN(high, low, grain) \
    ((low) += (high) - (((high) + (grain)) - (grain)), (high) = ((high) + (grain)) - (grain))

INLINE double3 into_frame(__local const struct frame *frame, double3 offset)
{
    if (!RAYS) return offset * frame->scale;
    return (double3)(inner(offset, TRIPLE(frame->axes[0])), inner(offset, TRIPLE(frame->axes[1])),
                     inner(offset, TRIPLE(frame->axes[2])));
}

/* For the first item. The axes follow Duff and others, "Building an orthonormal basis, revisited" (2017). */
INLINE void choose_frame(const struct scene *scene, const struct bundle *bundle, __global const struct part *part)
{
    const struct search *search = scene->search;
    __local struct frame *frame = &bundle->common->frame;
    uint index = bundle->probes[bundle->common->first_member];
    struct probe probe = load_member(scene, index);
    double size = inner(fabs(TRIPLE(part->centre) - probe.origin) + TRIPLE(part->half_size), 1) + query_radius(scene) +
                  (MEANS ? search->box_reach : 0) + (PERIODIC ? cell_width(search->cell) : 0);
    double scale = frame->scale = 1 / (size + SMALLEST_SCALE);
    vstore3(probe.origin, 0, frame->origin);
    if (MEANS) vstore3(wraps_of(scene, index), 0, frame->wraps);
    if (!RAYS) return;

    double3 z = probe.unit;
    if (SPREADS) vstore3(z, 0, frame->unit);
    double sign = copysign(1.0, z.z), a = -1 / (sign + z.z), b = z.x * z.y * a;
    vstore3((double3)(1 + sign * z.x * z.x * a, sign * b, -sign * z.x) * scale, 0, frame->axes[0]);
    vstore3((double3)(b, sign + z.y * z.y * a, -z.y) * scale, 0, frame->axes[1]);
    vstore3(z * scale, 0, frame->axes[2]);
    struct interval range = range_at_hand(scene, bundle, &probe);
    frame->range[0] = range.from;
    frame->range[1] = range.to;
}

/* The greatest of each over the probes. What is least is negated. */
enum {
    WIDEST,
    FARTHEST_ORIGIN,
    NEAREST,
    FARTHEST,
    LAST_START,
    FIRST_END,
    STEEPEST,
    OTHER_RANGE,
    OTHER_DEPTH,
    THINNEST,
    NUM_SPANS
};

INLINE void note(float *spans, int index, float value)
{
    spans[index] = greater(value, spans[index]);
}

/* What the frame's first probe has in common with the others. */
struct reference {
    double3 origin, unit, box;
    double per_scale;
};

INLINE void load_ray(const struct scene *scene, const struct bundle *bundle, __global const struct part *part,
                     const struct reference *first, const struct probe *probe, double3 origin, bool *takes_part,
                     int slot, struct slots *slots, float *spans)
{
    __local const struct frame *frame = &bundle->common->frame;
    double2 slope = 0;
    double cosine = 1;
    if (!MEANS && any(probe->unit != first->unit)) {
        double3 unit = into_frame(frame, probe->unit) * first->per_scale;
        cosine = larger(unit.z, 0.5);
        slope = unit.z > 0.5 ? unit.xy * (1 / unit.z) : 1;
    }
    struct interval range = range_at_hand(scene, bundle, probe), inside = range;
    if (PERIODIC) inside = clip_to_open_sides(scene->search, probe, probe_reach(scene, 0), part, range);
    *takes_part &= inside.from <= inside.to;
    double per_distance = cosine * frame->scale;
    double from = smaller(fma(range.from, per_distance, origin.z), FAR_AWAY);
    double to = smaller(fma(range.to, per_distance, origin.z), FAR_AWAY);
    SPLIT(from, slots->high[2][slot], slots->low[2][slot]);
    SPLIT(to, slots->end_high[slot], slots->end_low[slot]);
    SPLIT(fma(-origin.z, slope.x, origin.x), slots->high[0][slot], slots->low[0][slot]);
    SPLIT(fma(-origin.z, slope.y, origin.y), slots->high[1][slot], slots->low[1][slot]);
    SPLIT(slope.x, slots->slope_high[0][slot], slots->slope_low[0][slot]);
    SPLIT(slope.y, slots->slope_high[1][slot], slots->slope_low[1][slot]);
    slots->cosine[slot] = cosine;
    slots->secant[slot] = cosine == 1 ? 1 : 1 / cosine;
    if (!*takes_part) return;

    note(spans, NEAREST, PERIODIC ? -fma(inside.from, per_distance, origin.z) : -from);
    note(spans, FARTHEST, PERIODIC ? fma(inside.to, per_distance, origin.z) : to);
    note(spans, LAST_START, from);
    note(spans, FIRST_END, -to);
    if (!MEANS && any(slope != 0)) note(spans, STEEPEST, fma(length(convert_float2(slope)), 1.001f, FLT_MIN));
    note(spans, OTHER_DEPTH, fabs(origin.z));
    note(spans, THINNEST, from - to);
    note(spans, OTHER_RANGE, range.from != frame->range[0] || range.to != frame->range[1]);
}

/* Neighbours lie together as they were given. Wrapping would part them. */
INLINE void load_slot(const struct scene *scene, const struct bundle *bundle, __global const struct part *part,
                      const struct reference *first, int slot, struct slots *slots, float *spans)
{
    const struct search *search = scene->search;
    bool takes_part = bundle->present >> slot & 1;
    uint index = bundle->probes[takes_part ? member_in(slot) : bundle->common->first_member];
    double3 origin = into_frame(&bundle->common->frame, given_origin(search, scene->io, index) - first->origin);
    if (RAYS) {
        struct probe probe = load_member(scene, index);
        load_ray(scene, bundle, part, first, &probe, origin, &takes_part, slot, slots, spans);
    } else {
        SPLIT(origin.x, slots->high[0][slot], slots->low[0][slot]);
        SPLIT(origin.y, slots->high[1][slot], slots->low[1][slot]);
        SPLIT(origin.z, slots->high[2][slot], slots->low[2][slot]);
    }
    slots->excluded[slot] = search->excludes ? *PROBE_ROW(const long, search, scene->io, PROBE_EXCLUDE, index) : -1;
    if (MEANS) {
        int3 box = convert_int3(clamp(box_of(boxes_of(search, scene->io), index) - first->box,
                                      (double)-MOST_BOXES_APART, (double)MOST_BOXES_APART));
        slots->box[0][slot] = box.x;
        slots->box[1][slot] = box.y;
        slots->box[2][slot] = box.z;
    }
    if (takes_part) {
        note(spans, FARTHEST_ORIGIN, inner(fabs(origin), 1));
        note(spans, WIDEST, fabs(slots->high[0][slot]) + fabs(slots->high[1][slot]));
    } else {
        slots->high[0][slot] = FAR_AWAY;
        slots->high[1][slot] = slots->low[0][slot] = slots->low[1][slot] = 0;
        slots->slope_high[0][slot] = slots->slope_high[1][slot] = 0;
    }
}

INLINE bool takes_part(const struct slots *slots, int slot)
{
    return slots->high[0][slot] != FAR_AWAY;
}

/* The probes' bounds: of rays in x and y at two depths, and of points in all three; then those of their boxes. Each is
 * followed by the negated opposite one. */
enum { BOX_BOUNDS = RAYS ? 8 : 6, BOX_AXES = !MEANS ? 0 : RAYS ? 2 : 3, NUM_BOUNDS = BOX_BOUNDS + 2 * BOX_AXES };

INLINE void find_bounds(__local struct common *common, const struct slots *slots, float nearest, float farthest,
                        float *bounds)
{
#pragma unroll
    for (int i = 0; i < NUM_BOUNDS; i++) bounds[i] = -INFINITY;
    EACH_SLOT_IN_TURN {
        if (!takes_part(slots, slot)) continue;
#pragma unroll
        for (int i = 0; i < NUM_BOUNDS / 2; i++) {
            float value =
                i >= BOX_BOUNDS / 2 ? slots->box[max(i - BOX_BOUNDS / 2, 0)][slot]
                : RAYS ? fma(i < 2 ? nearest : farthest, slots->slope_high[i % 2][slot], slots->high[i % 2][slot])
                       : slots->high[i % 3][slot];
            note(bounds, 2 * i, value);
            note(bounds, 2 * i + 1, -value);
        }
    }
    take_greatest(common, bounds, NUM_BOUNDS);
}

/* For the first item. A ray that passes two planes within r0 of c0 and within r1 of c1 is, a share s of the way, within
 * (1 - s) r0 + s r1 of (1 - s) c0 + s c1. Points have one ball. */
INLINE void fit_cone(const struct scene *scene, __local struct common *common, const float *bounds, float margin)
{
    __local const struct frame *frame = &common->frame;
    double per_scale = 1 / frame->scale;
    double3 ends[2];
    double radii[2];
#pragma unroll
    for (int end = 0; end < 2; end++) {
        const float *own = RAYS ? bounds + 4 * end : bounds;
        float3 high = (float3)(own[0], own[2], RAYS ? 0 : own[4]), low = -(float3)(own[1], own[3], RAYS ? 0 : own[5]);
        double3 middle = convert_double3((high + low) / 2) * per_scale, half_size = convert_double3((high - low) / 2);
        if (RAYS)
            middle = (middle.x * TRIPLE(frame->axes[0]) + middle.y * TRIPLE(frame->axes[1]) +
                      (end ? frame->high[2] : frame->low[2]) * per_scale * TRIPLE(frame->axes[2])) *
                     per_scale;
        ends[end] = middle;
        radii[end] = (sqrt(inner(half_size, half_size)) + margin) * per_scale + probe_reach(scene, 0);
    }
    double3 way = (ends[1] - ends[0]) * frame->scale;
    double length = RAYS ? sqrt(inner(way, way)) : 0;
    vstore3(ends[0], 0, common->cone.start);
    vstore3(length > 0 ? way / length : (double3)(0, 0, 1), 0, common->cone.unit);
    common->cone.length = length * per_scale;
    common->cone.first_radius = radii[0];
    common->cone.last_radius = radii[1];
}

/* The depths between which a part of an open set lies. */
INLINE float2 depths_of(const struct scene *scene, __local const struct frame *frame, __global const struct part *part)
{
    double3 heading = TRIPLE(frame->axes[2]);
    double middle = inner(TRIPLE(part->centre) - TRIPLE(frame->origin), heading);
    double reach = inner(TRIPLE(part->half_size), fabs(heading)) + probe_reach(scene, 0) * frame->scale + 0x1p-44;
    return (float2)(middle - reach, middle + reach);
}

/* Fills the slots, the frame and the cone. False if no probe comes near the part, or if the bundle has given up. Every
 * item must call. */
INLINE bool enter_frame(const struct scene *scene, struct bundle *bundle, __global const struct part *part,
                        struct slots *slots)
{
    const struct search *search = scene->search;
    __local struct common *common = bundle->common;
    __local struct frame *frame = &common->frame;
    SYNC();
    if (leads()) choose_frame(scene, bundle, part);
    SYNC();
    uint index = bundle->probes[common->first_member];
    struct reference first = {given_origin(search, scene->io, index), .per_scale = 1 / frame->scale};
    if (RAYS) first.unit = load_member(scene, index).unit;
    if (MEANS) first.box = box_of(boxes_of(search, scene->io), index);
    float spans[NUM_SPANS] = {0, 0, -INFINITY, -INFINITY, -INFINITY, -INFINITY, 0, 0, 0, -INFINITY}, bounds[NUM_BOUNDS];
    EACH_SLOT_IN_TURN
        load_slot(scene, bundle, part, &first, slot, slots, spans);
    take_greatest(common, spans, RAYS ? NUM_SPANS : NEAREST);

    float2 depths = RAYS ? (float2)(-spans[NEAREST], spans[FARTHEST]) : 0;
    if (RAYS && !PERIODIC) {
        float2 own = depths_of(scene, frame, part);
        depths = (float2)(greater(depths.x, own.x), lesser(depths.y, own.y));
    }
    depths += fabs(depths) * (float2)(-0x1p-22f, 0x1p-22f);
    if (!(depths.x <= depths.y)) return false;
    float deepest = greater(fabs(depths.x), fabs(depths.y));
    float width = RAYS ? fma(spans[STEEPEST], deepest, spans[WIDEST]) : spans[FARTHEST_ORIGIN];
    if (spans[STEEPEST] > STEEPEST_SLOPE || !(width + deepest + spans[FARTHEST_ORIGIN] < LONGEST_IN_FRAME)) {
        bundle->state = TOO_LOOSE;
        return false;
    }

    find_bounds(common, slots, depths.x, depths.y, bounds);
#pragma unroll
    for (int i = BOX_BOUNDS; i < NUM_BOUNDS; i++)
        if (bounds[i] >= MOST_BOXES_APART) bundle->state = TOO_LOOSE;
    float grain = spans[STEEPEST] > 0 ? 12 * width : 0,
          margin = fma(0x1p-20f, width, 0x1p-44f * (1 + deepest + spans[FARTHEST_ORIGIN]));
    EACH_SLOT {
        COARSEN(slots->high[0][slot], slots->low[0][slot], grain);
        COARSEN(slots->high[1][slot], slots->low[1][slot], grain);
#pragma unroll
        for (int axis = 0; axis < BOX_AXES; axis++)
            slots->box[axis][slot] =
                takes_part(slots, slot) ? slots->box[axis][slot] + (int)bounds[BOX_BOUNDS + 2 * axis + 1] : -1;
    }
    if (!leads()) return true;

#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        bool across = RAYS && axis < 2, along = RAYS && axis == 2;
        float high = across ? greater(bounds[2 * axis], bounds[2 * axis + 4]) : bounds[2 * axis];
        float low = across ? greater(bounds[2 * axis + 1], bounds[2 * axis + 5]) : bounds[2 * axis + 1];
        frame->high[axis] = along ? depths.y : high + margin;
        frame->low[axis] = along ? depths.x : -low - margin;
    }
    double first_box[3] = {first.box.x, first.box.y, first.box.z};
#pragma unroll
    for (int axis = 0; axis < BOX_AXES; axis++) {
        frame->first_box[axis] = first_box[axis] - bounds[BOX_BOUNDS + 2 * axis + 1];
        frame->last_box[axis] = bounds[BOX_BOUNDS + 2 * axis] + bounds[BOX_BOUNDS + 2 * axis + 1];
    }
    frame->uncut_from = spans[LAST_START] + 0x1p-22f * fabs(spans[LAST_START]);
    frame->uncut_to = -spans[FIRST_END] - 0x1p-22f * fabs(spans[FIRST_END]);
    frame->grain = grain;
    frame->parallel = spans[STEEPEST] == 0;
    frame->same_ranges = spans[OTHER_RANGE] == 0;
    frame->level = RAYS && frame->parallel && frame->same_ranges && spans[OTHER_DEPTH] < LEVEL_TOLERANCE;
    frame->thinnest = -spans[THINNEST];
    frame->blur =
        0x1p-42f * width + 0x1p-47f * spans[FARTHEST_ORIGIN] + (frame->level ? spans[OTHER_DEPTH] : 0) + 0x1p-62f;
    fit_cone(scene, common, bounds, margin);
    return true;
}
