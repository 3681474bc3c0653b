/* Follows a path from flight to flight, until it is absorbed or ends in another way.
 *
 * A path may be of any length, so its walk starts over with each flight, and in a periodic set with each leg of a long
 * flight. There a work-item that has done its share of a launch parks the path, and takes it up in the next launch. */
#include "kernels/collect/flight.cl"
#include "kernels/primitives/philox.cl"
#include "kernels/probes/directions.cl"
#include "kernels/reduce/output.cl"

/* The last word of a counter, which keeps it apart from those that make spheres and probes. */
#define PATH_COUNTERS 0x40000000u

/* A ray that has to cross more cells to reach a slab is moved up to it, since images are counted in 32 bits. */
#define FARTHEST_CELLS 0x1p16

/* A path is parked once it has had this share of a walker's allowance, which leaves the rest for its longest leg. */
#define PARKING_SHARE 8

#define STEPS_PER_LEG 4

INLINE __global const struct path_rules *rules_of(const struct scene *scene)
{
    return AT(const struct path_rules, scene->io, scene->search->path_rules);
}

INLINE __global struct path *own_path(const struct scene *scene)
{
    return AT(struct path, scene->paths, 0) + get_global_id(0);
}

INLINE bool is_asked_for(const struct scene *scene, enum field field)
{
    return scene->search->columns[field] != ABSENT;
}

INLINE double range_left(__global const struct path *path)
{
    return larger(path->range - path->flown, 0);
}

INLINE void add_wraps(const struct scene *scene, double3 wraps)
{
    __global struct path *path = own_path(scene);
    if (PERIODIC && is_asked_for(scene, FIELD_POSITION)) vstore3(TRIPLE(path->wraps) + wraps, 0, path->wraps);
}

/* Takes the path straight ahead, past no sphere. */
INLINE void fly(const struct scene *scene, struct walker *walker, double distance)
{
    double3 position = fma(distance, walker->probe.unit, walker->probe.origin);
    walker->probe.origin = PERIODIC ? wrap(position, scene->search->cell) : position;
    add_wraps(scene, periods_in(position - walker->probe.origin, scene->search->cell));
    own_path(scene)->flown += distance;
}

INLINE void begin_flight(const struct scene *scene, struct walker *walker, double range)
{
    walker->probe.from = 0;
    walker->probe.to = PERIODIC ? smaller(range, rules_of(scene)->first_leg) : range;
}

INLINE void begin_leg(struct walker *walker, struct collector *collector)
{
    walker->bound.distance = INFINITY;
    walker->next_part = 0;
    walker->state = WALKING;
    walker->steps += STEPS_PER_LEG;
    collector->place = NO_PLACE;
    collector->fate = IN_FLIGHT;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    __global struct path *path = own_path(scene);
    path->range = walker->probe.to;
    path->flown = 0;
    if (PERIODIC && is_asked_for(scene, FIELD_POSITION)) vstore3(wraps_of(scene, walker->probe_index), 0, path->wraps);
    collector->left = NO_PLACE;
    collector->marks = AT_ORIGIN;
    begin_flight(scene, walker, walker->probe.to);
    begin_leg(walker, collector);
}

/* How far a ray goes for each cell that it crosses, on all axes together. */
INLINE double length_per_cell(double3 unit, struct cell cell)
{
    double length = 0x1p40 * cell_width(cell);
    double3 cells = fabs(periods_in(length * unit, cell));
    return length / (cells.x + cells.y + cells.z);
}

/* The fate of a path whose leg has met nothing. If it flies on, the probe has the next leg. */
INLINE uint fate_after_miss(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    const struct search *search = scene->search;
    __global const struct path_rules *rules = rules_of(scene);
    if (!search->part_count || walker->probe.to == INFINITY) return FATE_ESCAPED;
    struct interval inside =
        clip_to_open_sides(search, &walker->probe, probe_radius(search, scene->io, walker->probe_index), &rules->bounds,
                           (struct interval){0, INFINITY});
    if (inside.from > inside.to || inside.from == INFINITY || inside.to <= walker->probe.to) return FATE_ESCAPED;

    double stop = range_left(own_path(scene));
    if (PERIODIC && inside.from <= stop) {
        double per_cell = length_per_cell(walker->probe.unit, search->cell);
        if (inside.from > FARTHEST_CELLS * per_cell) {
            fly(scene, walker, inside.from - rules->first_leg);
            collector->marks = 0;
            begin_flight(scene, walker, range_left(own_path(scene)));
            return IN_FLIGHT;
        }
        stop = smaller(inside.from + rules->max_wraps * per_cell, stop);
        if (walker->probe.to < stop) {
            walker->probe.from = larger(walker->probe.to, inside.from);
            walker->probe.to = smaller(walker->probe.from + LEG_CELLS * per_cell, smaller(stop, inside.to));
            return IN_FLIGHT;
        }
    }
    fly(scene, walker, stop);
    return FATE_UNFINISHED;
}

INLINE double3 normalised(double3 vector, double3 if_zero)
{
    double squared = inner(vector, vector);
    return squared >= DBL_MIN ? vector * (1 / sqrt(squared)) : if_zero;
}

/* Takes the path to the sphere that it has hit, and returns the normal there. The position is made from that normal, so
 * it lies on the surface however long the flight was. */
INLINE double3 land(const struct scene *scene, struct walker *walker, const struct collector *collector)
{
    double4 sphere = scene->exact[collector->place];
    double3 image = PERIODIC ? (double3)(collector->image_x, collector->image_y, collector->image_z) : 0;
    double3 offset = offset_in_flight(scene, walker, sphere.xyz, image);
    double3 normal = normalised(fma(walker->bound.distance, walker->probe.unit, -offset), -walker->probe.unit);
    double radius = sphere.w + probe_radius(scene->search, scene->io, walker->probe_index);
    walker->probe.origin = fma(radius, normal, sphere.xyz);
    own_path(scene)->flown += walker->bound.distance;
    add_wraps(scene, image);
    return normal;
}

INLINE bool comes_true(const struct scene *scene, struct channel_option chance, uint place, uint random)
{
    __global const ulong *columns = AT(const ulong, scene->io, scene->search->channels);
    return (random + 0.5) * 0x1p-32 <
           (chance.count ? weight_in(scene, columns[chance.first], scene->rows[place]) : chance.number);
}

/* Seen from where it touches a surface, a uniform point of a sphere follows the cosine law. */
INLINE double3 reflected(double3 unit, double3 normal, bool by_mirror, uint2 random)
{
    double3 way =
        by_mirror ? fma(-2 * smaller(inner(unit, normal), 0), normal, unit) : normal + anywhere_on_sphere(random);
    return normalised(way, normal);
}

/* The fate of a path that has reached a sphere. If it flies on, the probe has the next flight. */
INLINE uint fate_after_hit(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    const struct query_options *options = &scene->search->options;
    ulong index = rules_of(scene)->first + walker->probe_index;
    uint bounces = walker->count++;
    uint4 random = philox((uint4)((uint)index, (uint)(index >> 32), bounces, PATH_COUNTERS), options->seed);
    uint fate = comes_true(scene, options->absorptivity, collector->place, random.x) ? FATE_ABSORBED
                : bounces == options->bounces                                        ? FATE_UNFINISHED
                                                                                     : IN_FLIGHT;
    if (fate != IN_FLIGHT && options->per != PER_RAY) return fate;
    double3 normal = land(scene, walker, collector);
    if (fate != IN_FLIGHT) return fate;

    bool by_mirror = comes_true(scene, options->specular, collector->place, random.y);
    walker->probe.unit = reflected(walker->probe.unit, normal, by_mirror, random.hi);
    collector->left = collector->place;
    collector->marks = scene->search->excludes && collector->marks & (AT_ORIGIN | IN_EXCLUDED) ? MAY_BE_EXCLUDED : 0;
    begin_flight(scene, walker, range_left(own_path(scene)));
    return IN_FLIGHT;
}

INLINE void park(const struct scene *scene, const struct walker *walker, const struct collector *collector)
{
    __global struct path *path = own_path(scene);
    vstore3(walker->probe.origin, 0, path->origin);
    vstore3(walker->probe.unit, 0, path->unit);
    path->from = walker->probe.from;
    path->to = walker->probe.to;
    path->probe = walker->probe_index;
    path->count = walker->count;
    path->left = collector->left;
    path->marks = collector->marks;
    path->is_parked = true;
    atomic_inc(&scene->status->parked);
}

/* False if the work-item has no path that waits. */
INLINE bool unpark(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    __global struct path *path = own_path(scene);
    if (!path->is_parked) return false;
    path->is_parked = false;
    reset_walker(walker, path->probe, path->probe);
    walker->probe.origin = TRIPLE(path->origin);
    walker->probe.unit = TRIPLE(path->unit);
    walker->probe.from = path->from;
    walker->probe.to = path->to;
    walker->count = path->count;
    collector->left = path->left;
    collector->marks = path->marks;
    begin_leg(walker, collector);
    return true;
}

INLINE bool starts_over(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    if (walker->index == NO_WALKER) return unpark(scene, walker, collector);
    if (collector->fate == FATE_BURIED) return false;
    collector->fate = collector->place == NO_PLACE ? fate_after_miss(scene, walker, collector)
                                                   : fate_after_hit(scene, walker, collector);
    if (collector->fate != IN_FLIGHT) return false;
    begin_leg(walker, collector);
    walker->is_last |= walker->work > scene->search->max_walker_work / PARKING_SHARE;
    return !walker->is_last;
}

INLINE uint outcome_of(const struct scene *scene, const struct walker *walker, const struct collector *collector)
{
    double3 unit = walker->probe.unit;
    if (collector->fate == FATE_ABSORBED) return FIRST_ABSORBED + scene->rows[collector->place];
    if (collector->fate == FATE_ESCAPED) return (unit.x < 0) | (unit.y < 0) << 1 | (unit.z < 0) << 2;
    return collector->fate == FATE_BURIED ? OUTCOME_BURIED : OUTCOME_UNFINISHED;
}

INLINE void put_integer(const struct scene *scene, enum field field, uint probe, long value)
{
    if (is_asked_for(scene, field)) AT(long, scene->io, scene->search->columns[field])[probe] = value;
}

INLINE void report_path(const struct scene *scene, const struct walker *walker, const struct collector *collector)
{
    const struct search *search = scene->search;
    struct output out = {search, scene->io, scene->io};
    __global const struct path *path = own_path(scene);
    uint probe = walker->probe_index, fate = collector->fate;
    bool on_sphere = fate != FATE_BURIED && collector->place != NO_PLACE;
    bool at_origin = !walker->count && fate != FATE_UNFINISHED;
    put_integer(scene, FIELD_FATE, probe, fate);
    put_integer(scene, FIELD_ID, probe, fate == FATE_ABSORBED ? id_of(scene, scene->rows[collector->place]) : -1);
    put_integer(scene, FIELD_BOUNCES, probe, walker->count - on_sphere);
    put_field(out, search->columns[FIELD_DISTANCE], probe, at_origin ? 0 : smaller(path->flown, path->range));
    put_triple(out, search->columns[FIELD_DIRECTION], 3UL * probe, walker->probe.unit);
    if (!is_asked_for(scene, FIELD_POSITION)) return;
    double3 position = walker->probe.origin;
    if (PERIODIC) position += shift_of(TRIPLE(path->wraps), search->cell);
    put_triple(out, search->columns[FIELD_POSITION], 3UL * probe,
               at_origin ? given_origin(search, scene->io, probe) : position);
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    if (collector->fate == IN_FLIGHT)
        park(scene, walker, collector);
    else if (scene->search->options.per == PER_RAY)
        report_path(scene, walker, collector);
    else
        AT(uint, scene->io, scene->search->outcomes)[walker->probe_index] = outcome_of(scene, walker, collector);
}
