/* Counts the cells that a probe reaches beyond its first, in the compact basis that the walk uses. */
#include "engine/wraps.h"

#include "base/vector.h"
#include "device/search/boxes.h"
#include "device/set/lattice.h"

#include <float.h>

struct check {
    struct job *job;
    const struct tree *tree;
    const struct probes *probes;
    double most; /* Cells. */
    double pixel_diagonal, box_reach;
};

/* A probe with its radius and the largest sphere's. */
struct girth {
    double cells;       /* That it stands in at a time. */
    double crossing[3]; /* New ones for each unit of length that it moves along a normal. */
};

static struct girth girth_of(const struct check *check, double radius)
{
    const struct cell *cell = &check->tree->cell;
    double rounding = cell->tilted ? BOUNDS_MARGIN * cell->spread : 0;
    double width = 2 * (check->tree->extent.max_radius + radius + rounding), across[3];
    for (size_t i = 0; i < 3; i++)
        across[i] = cell->period[i] > 0
                        ? 1 + floor(width / cell->period[i]) + floor(check->pixel_diagonal / cell->period[i])
                        : 1;
    struct girth girth = {.cells = across[0] * across[1] * across[2]};
    for (size_t i = 0; i < 3; i++)
        girth.crossing[i] = cell->period[i] > 0 ? across[(i + 1) % 3] * across[(i + 2) % 3] / cell->period[i] : 0;
    return girth;
}

/* How far from its origin a ray may be in any direction. */
static double farthest_reach(const struct cell *cell)
{
    double shortest = INFINITY;
    for (size_t i = 0; i < 3; i++)
        if (cell->period[i] > 0) shortest = fmin(shortest, cell->period[i]);
    return MOST_CELLS_AWAY * shortest;
}

static bool refuse(const struct check *check, size_t index, double cells)
{
    struct error *err = &check->job->error;
    double radius = probe_real(check->probes, PROBE_RADIUS, index);
    const char *kind = kind_names[check->job->query.options.kind],
               *whose = !check->pixel_diagonal                        ? ""
                        : check->job->query.options.kind == KIND_RAYS ? "the pixel of "
                                                                      : "the cell of ";
    if (girth_of(check, radius).cells > 1)
        error_set(
            err, ERROR_TOO_LARGE,
            "%s%s[%zu] reaches %.6g cells, with its radius of %g and the largest sphere's of %g; the limit is %.0f "
            "(--max-wraps)",
            whose, kind, index, cells, radius, check->tree->extent.max_radius, check->most);
    else
        error_set(err, ERROR_TOO_LARGE, "%s[%zu] crosses %.6g cells; the limit is %.0f (--max-wraps)", kind, index,
                  cells, check->most);
    error_set_index(err, index);
    return error_set_limit(err, "--max-wraps");
}

static bool refuse_endless(const struct check *check, size_t index)
{
    const double *period = check->tree->cell.period;
    return fail_at(&check->job->error, index, ERROR_BAD_INPUT,
                   "rays[%zu] needs an end or a max_distance, because set %s is periodic%s", index, check->job->set,
                   period[0] > 0 && period[1] > 0 && period[2] > 0 ? "" : " and it never leaves through an open side");
}

/* A ray, or all those of a grid, whose origins lie within `spread` of this one along each normal. */
struct course {
    struct vector origin, unit;
    double spread[3];
    double from, to;
};

static struct course course_of(const struct check *check, size_t index)
{
    const struct probes *probes = check->probes;
    const struct probe_source *grid = &probes->source;
    bool is_grid = grid->kind == SOURCE_GRID;
    struct course course = {.origin = vector_at(is_grid ? grid->origin : probe_row(probes, PROBE_ORIGIN, index)),
                            .from = probe_real(probes, PROBE_MIN_DISTANCE, index),
                            .to = probe_real(probes, PROBE_MAX_DISTANCE, index)};
    for (size_t axis = 0; is_grid && axis < 3; axis++) {
        struct vector half = scaled(vector_at(grid->steps[axis]), ((double)grid->shape[axis] - 1) / 2);
        course.origin = moved(course.origin, 1, half);
        for (size_t i = 0; i < 3; i++) course.spread[i] += fabs(inner(half, vector_at(check->tree->cell.normals[i])));
    }
    struct vector way = vector_at(probe_row(probes, PROBE_VECTOR, index));
    if (*(const uint8_t *)probe_row(probes, PROBE_SEGMENT, index)) {
        way = moved(way, -1, course.origin);
        course.to = fmin(course.to, length_of(way));
    }
    course.unit = unit_along(way);
    return course;
}

/* As clip_to_open_sides in kernels/geometry/images.cl, with wider margins. Returns the length of what is left, which is
 * negative if the course misses the bounds. */
static double clip_course(const struct check *check, double radius, struct course *course)
{
    const struct tree *tree = check->tree;
    double longest = INFINITY;
    for (size_t i = 0; i < 3; i++) {
        if (tree->cell.period[i] > 0) continue;
        if (!tree->part_count) return -1;
        struct vector normal = vector_at(tree->cell.normals[i]);
        double origin = inner(course->origin, normal), sine = inner(course->unit, normal);
        double low = tree->cell_low[i] - origin, high = tree->cell_high[i] - origin;
        double lengths = fabs(low) + fabs(high) + radius + course->spread[i] + fabs(origin) / 64 +
                         (tree->cell.tilted ? 2 * length_of(course->origin) + tree->cell.spread : 0);
        double margin = radius + 4 * BOUNDS_MARGIN * lengths, lead = margin + course->spread[i];
        if (fabs(sine) <= (tree->cell.tilted ? PARALLEL_SINE : 0)) {
            if (low - lead > 0 || high + lead < 0) return -1;
            continue;
        }
        course->from = fmax(course->from, (sine > 0 ? low - lead : high + lead) / sine);
        course->to = fmin(course->to, (sine > 0 ? high + lead : low - lead) / sine);
        longest = fmin(longest, (high - low + 2 * margin) / fabs(sine));
    }
    return fmin(course->to - course->from, longest);
}

static bool ray_suits_cell(const struct check *check, size_t index)
{
    const struct cell *cell = &check->tree->cell;
    double radius = probe_real(check->probes, PROBE_RADIUS, index);
    struct course course = course_of(check, index);
    double length = clip_course(check, radius + check->box_reach, &course);
    if (length < 0) return true;
    if (isinf(length)) return refuse_endless(check, index);

    struct girth girth = girth_of(check, radius);
    double cells = girth.cells - 1, away = cell->tilted ? course.to / farthest_reach(cell) * MOST_CELLS_AWAY : 0;
    for (size_t i = 0; i < 3; i++) {
        double cosine = fabs(inner(course.unit, vector_at(cell->normals[i])));
        if (cell->period[i] == 0 || cosine == 0) continue;
        cells += cosine * length * girth.crossing[i];
        away = fmax(away, cosine * course.to / cell->period[i]);
    }
    if (!(cells <= check->most)) return refuse(check, index, cells);
    return away <= MOST_CELLS_AWAY ||
           fail_at(&check->job->error, index, ERROR_TOO_LARGE,
                   "rays[%zu] ends %.3g cells from its origin, and the limit is 1e8; start it nearer", index, away);
}

/* The index of the probe with the largest value in a column of reals. */
static size_t index_of_largest(const struct probes *probes, enum probe_column column)
{
    size_t found = 0;
    const double *rows = probes->columns[column].rows;
    for (size_t i = 1; rows && i < probes->count; i++)
        if (rows[i] > rows[found]) found = i;
    return found;
}

/* For those whose directions the device makes. Without an open side, they count as if in the worst direction. */
static bool made_rays_suit_cell(const struct check *check, size_t longest, struct girth girth, double crossing)
{
    const struct cell *cell = &check->tree->cell;
    double range = probe_real(check->probes, PROBE_MAX_DISTANCE, longest);
    if (cell->period[0] > 0 && cell->period[1] > 0 && cell->period[2] > 0)
        return isinf(range) ? refuse_endless(check, longest)
                            : refuse(check, longest, girth.cells - 1 + range * crossing);
    struct probe_source *source = &check->job->query.probes.source;
    source->longest = fmax((check->most - (girth.cells - 1)) / crossing, DBL_MIN);
    source->farthest = farthest_reach(cell);
    return true;
}

static double pixel_diagonal(const struct query *query)
{
    const struct probe_source *grid = &query->probes.source;
    double diagonal = 0;
    for (size_t axis = 0; query->options.sampling == SAMPLING_AREA && axis < 3; axis++)
        diagonal = hypot(diagonal, length_of(vector_at(grid->steps[axis])));
    return diagonal;
}

uint64_t wraps_limit(const struct engine *engine)
{
    return MIN(engine->config.max_wraps, MOST_WRAPS);
}

bool probes_suit_cell(const struct engine *engine, struct job *job)
{
    const struct query *query = &job->query;
    const struct probes *probes = &query->probes;
    const struct tree *tree = &job->target->tree;
    /* A search for the nearest ends with its limit, whatever the radii. */
    if (!probes->count || mode_types[query->options.mode].by_gap) return true;
    struct check check = {job, tree, probes, (double)wraps_limit(engine), pixel_diagonal(query), box_reach(query)};
    size_t widest = index_of_largest(probes, PROBE_RADIUS);
    struct girth girth = girth_of(&check, probe_real(probes, PROBE_RADIUS, widest));
    if (girth.cells - 1 > check.most) return refuse(&check, widest, girth.cells);
    if (query->options.kind == KIND_POINTS || mode_has_paths(query->options.mode)) return true;

    /* Most queries would pass in any direction, which spares a look at each ray. */
    size_t longest = index_of_largest(probes, PROBE_MAX_DISTANCE);
    double crossing = lattice_most_crossing(&tree->cell, girth.crossing);
    if (girth.cells - 1 + probe_real(probes, PROBE_MAX_DISTANCE, longest) * crossing <= check.most) return true;
    if (probes->source.from_eye || probes->source.kind == SOURCE_SURFACES)
        return made_rays_suit_cell(&check, longest, girth, crossing);
    for (size_t i = 0, count = probes_distinct(probes, FIRST_BITS(PROBE_EXCLUDE)); i < count; i++)
        if (!ray_suits_cell(&check, i)) return false;
    return true;
}
