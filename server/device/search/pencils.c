/* Two rays of a sample whose lines meet, or are parallel, suggest a pencil. It stands if more of the sample agree. */
#include "device/search/pencils.h"

#include "base/vector.h"

#define SAMPLES 512
#define FEWEST_MEMBERS 8
#define PARTNERS 24     /* Rays that each is tried with. */
#define MOST_FAILURES 8 /* Rays in a row that lead to no pencil. */
#define MOST_TRIALS 48  /* Bounds the time for rays in one plane, of which any two meet. */

/* Wide enough for rays that were worked out in single precision: in radians, and in distances between two origins. */
#define ANGLE_TOLERANCE 1e-4
#define APEX_TOLERANCE 1e-3

struct line {
    struct vector origin, unit;
};

struct survey {
    struct line lines[SAMPLES]; /* Those that belong to no pencil yet, in the order of the request. */
    size_t count, trials;
};

static struct line line_of(const struct probes *probes, size_t index)
{
    struct vector origin = vector_at(probe_row(probes, PROBE_ORIGIN, index));
    struct vector vector = vector_at(probe_row(probes, PROBE_VECTOR, index));
    bool segment = *(const uint8_t *)probe_row(probes, PROBE_SEGMENT, index);
    return (struct line){origin, unit_along(segment ? moved(vector, -1, origin) : vector)};
}

/* This and place_in mirror place_in_pencil of kernels/probes/order_probes.cl. */
static bool belongs_to(const struct pencil *pencil, struct line line)
{
    struct vector error = pencil->parallel ? moved(line.unit, -1, vector_at(pencil->axes[2]))
                                           : cross(moved(line.origin, -1, vector_at(pencil->apex)), line.unit);
    return largest_magnitude(error) <= pencil->tolerance;
}

static double place_in(const struct pencil *pencil, struct line line, size_t axis)
{
    if (pencil->parallel) return inner(moved(line.origin, -1, vector_at(pencil->apex)), vector_at(pencil->axes[axis]));
    double own = inner(line.unit, vector_at(pencil->axes[axis])),
           other = inner(line.unit, vector_at(pencil->axes[!axis]));
    double ahead = inner(line.unit, vector_at(pencil->axes[2])), size = fabs(own) + fabs(other) + fabs(ahead);
    return ahead < 0 ? copysign(1 - fabs(other) / size, own) : own / size;
}

static bool pencil_through(struct line a, struct line b, struct pencil *pencil)
{
    struct vector normal = cross(a.unit, b.unit), between = moved(b.origin, -1, a.origin);
    *pencil = (struct pencil){.parallel = largest_magnitude(normal) <= ANGLE_TOLERANCE};
    pencil->tolerance = pencil->parallel ? ANGLE_TOLERANCE : APEX_TOLERANCE * largest_magnitude(between);
    double along = pencil->parallel ? 0 : inner(cross(between, b.unit), normal) / inner(normal, normal);
    vector_store(moved(a.origin, along, a.unit), pencil->apex);
    vector_store(a.unit, pencil->axes[2]);
    return belongs_to(pencil, b);
}

/* Turns and scales the pencil's coordinates to its members. */
static void frame_pencil(struct pencil *pencil, const struct line *members, size_t count)
{
    struct vector ahead = {0}, last = vector_at(pencil->axes[2]);
    for (size_t i = 0; i < count; i++) ahead = moved(ahead, 1, members[i].unit);
    if (!pencil->parallel) last = unit_along(ahead);
    struct vector first =
        unit_along(cross(fabs(last.y) < 0.9 ? (struct vector){0, 1, 0} : (struct vector){1, 0, 0}, last));
    vector_store(first, pencil->axes[0]);
    vector_store(cross(last, first), pencil->axes[1]);
    vector_store(last, pencil->axes[2]);

    double width = 1e-100;
    for (size_t axis = 0; axis < 2; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            double place = place_in(pencil, members[i], axis);
            low = fmin(low, place);
            high = fmax(high, place);
        }
        pencil->corner[axis] = low - (high - low) / (double)count;
        width = fmax(width, (high - low) * (1 + 2 / (double)count));
    }
    pencil->scale = 1 / width;
}

/* If enough lines belong to the pencil, completes it and takes them out of the survey. */
static bool confirm(struct survey *survey, struct pencil *pencil)
{
    struct line members[SAMPLES];
    size_t count = 0, others = 0;
    survey->trials++;
    for (size_t i = 0; i < survey->count; i++)
        if (belongs_to(pencil, survey->lines[i])) members[count++] = survey->lines[i];
    if (count < FEWEST_MEMBERS) return false;
    for (size_t i = 0; i < survey->count; i++)
        if (!belongs_to(pencil, survey->lines[i])) survey->lines[others++] = survey->lines[i];
    survey->count = others;
    frame_pencil(pencil, members, count);
    return true;
}

static bool find_pencil_of(struct survey *survey, size_t line, struct pencil *pencil)
{
    for (size_t i = 1; i <= PARTNERS && survey->trials < MOST_TRIALS; i++)
        if (pencil_through(survey->lines[line], survey->lines[(line + i) % survey->count], pencil) &&
            confirm(survey, pencil))
            return true;
    return false;
}

/* In [0, 1). Steps of the golden ratio spread evenly, and fall in with no regular pattern of the rays. */
static double scattered(size_t step)
{
    return fmod((double)step * 0.6180339887498949, 1);
}

size_t find_pencils(const struct probes *probes, size_t first, size_t count, struct pencil pencils[MAX_PENCILS])
{
    struct survey survey = {.count = SAMPLES};
    for (size_t i = 0; i < SAMPLES; i++)
        survey.lines[i] = line_of(probes, first + (size_t)(((double)i + scattered(i)) / SAMPLES * (double)count));

    size_t found = 0;
    for (size_t step = 0, failures = 0;
         found < MAX_PENCILS && failures < MOST_FAILURES && survey.count >= FEWEST_MEMBERS; step++) {
        bool success = find_pencil_of(&survey, (size_t)(scattered(step) * (double)survey.count), &pencils[found]);
        found += success;
        failures = success ? 0 : failures + 1;
    }
    return survey.count <= SAMPLES * 3 / 4 ? found : 0;
}
