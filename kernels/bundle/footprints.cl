/* Adds a small sphere to the means of the bundle's boxes. The items look up the corners of the boxes that it touches
 * between them, since each serves four pixels or eight cells. A share is a whole number, as in struct octant_cell. */
#include "kernels/bundle/test.cl"

enum { CORNERS_PER_ITEM = ON_CPU ? 16 : 1 };
#define EACH_CORNER TOGETHER (i, CORNERS_PER_ITEM)

/* Up to this, a box's share may be nothing but rounding. */
#define SHARE_NOISE (FLAT ? 256 : 4)

/* atan2 of two numbers that are not negative, from a least-squares fit that is good to 1e-8. The built-in one branches.
 */
INLINE float quick_angle(float y, float x)
{
    float t = (y - x) / (y + x + FLT_MIN), square = t * t;
    float series =
        fma(fma(fma(fma(0.00239805949f, square, -0.0141520299f), square, 0.0393448913f), square, -0.0719433931f),
            square, 0.10477517f);
    series = fma(fma(fma(fma(series, square, -0.141547999f), square, 0.199848838f), square, -0.333325239f), square,
                 0.999999871f);
    return fma(series, t, M_PI_4_F);
}

INLINE float ball_wedge(float a, float b)
{
    float room = fma(-a, a, fma(-b, b, 1));
    return room > 0 ? BALL_WEDGE(a, b, sqrt(greater(room, 0)), quick_angle) : 0;
}

/* As flat_octant. */
INLINE void flat_octants(const float *x, const float *y, const float *z, bool whole_depth, int *shares)
{
    float wedges[CORNERS_PER_ITEM];
    EACH_CORNER
        wedges[i] = ball_wedge(lesser(fabs(x[i]), 1), lesser(fabs(y[i]), 1));
#pragma unroll 1
    for (int turn = 0; turn < 2 && !whole_depth; turn++)
        EACH_CORNER
            wedges[i] += ball_wedge(lesser(fabs(turn ? x[i] : y[i]), 1), lesser(fabs(z[i]), 1));
    EACH_CORNER {
        float a = lesser(fabs(x[i]), 1), b = lesser(fabs(y[i]), 1), c = lesser(fabs(z[i]), 1);
        float outside =
            fma(M_PI_F, 1.0f / 6 - BALL_CAP_OVER_PI(a) - BALL_CAP_OVER_PI(b) - BALL_CAP_OVER_PI(c), wedges[i]);
        shares[i] = (fma(a, a, fma(b, b, c * c)) <= 1 ? a * b * c : outside) * (WHOLE_SHARE * 3.0f / (4 * M_PI_F));
    }
}

INLINE float growth_in(const int *cell, float x, float y)
{
    return fma(x, fma(y, as_float(cell[3]), as_float(cell[1])), y * as_float(cell[2]));
}

/* As tabulated_octant. */
INLINE void tabulated_octants(const struct scene *scene, float warp, const float *x, const float *y, const float *z,
                              bool whole_depth, int *shares)
{
    float fractions[3][CORNERS_PER_ITEM], growths[CORNERS_PER_ITEM];
    int indices[CORNERS_PER_ITEM], cells[CORNERS_PER_ITEM][4] ALIGNED(64);
    EACH_CORNER {
        /* The table is symmetric, and half of it stays in the cache better. */
        struct octant_place a = octant_place(greater(fabs(x[i]), fabs(y[i])), warp);
        struct octant_place b = octant_place(lesser(fabs(x[i]), fabs(y[i])), warp), c = {OCTANT_CELLS, 0};
        if (!whole_depth) c = octant_place(lesser(fabs(z[i]), 0x1.fffffep-1f), warp);
        fractions[0][i] = a.fraction;
        fractions[1][i] = b.fraction;
        fractions[2][i] = c.fraction;
        indices[i] = octant_index(a.cell, b.cell, c.cell);
    }
    ONE_BY_ONE (i, CORNERS_PER_ITEM) *(int4 *)cells[i] = octant_cell(scene->profile, indices[i]);
    EACH_CORNER {
        shares[i] = cells[i][0];
        growths[i] = growth_in(cells[i], fractions[0][i], fractions[1][i]);
    }
    if (!whole_depth) {
        ONE_BY_ONE (i, CORNERS_PER_ITEM)
            *(int4 *)cells[i] = octant_cell(scene->profile, indices[i] + octant_index(0, 0, 1));
        EACH_CORNER {
            float rise =
                (cells[i][0] - shares[i]) + (growth_in(cells[i], fractions[0][i], fractions[1][i]) - growths[i]);
            growths[i] = fma(fractions[2][i], rise, growths[i]);
        }
    }
    EACH_CORNER
        shares[i] += (int)growths[i];
}

/* Corners run fastest along the last axis that has them. A ray's has the whole of its range. */
INLINE void look_up_corners(const struct scene *scene, __local struct common *common,
                            const struct staged_footprint *sphere, bool whole_depth, float warp, int first)
{
    float2 lines = convert_float2(sphere->box_counts.yz) + 1, per_line = native_recip(lines);
    float x[CORNERS_PER_ITEM], y[CORNERS_PER_ITEM], z[CORNERS_PER_ITEM];
    int totals[CORNERS_PER_ITEM], shares[CORNERS_PER_ITEM];
    EACH_CORNER {
        float index = first + i * BUNDLE_ITEMS;
        float line = RAYS ? index : (fma(index + 0.5f, per_line.y, -0.5f) + WHOLE_BIAS) - WHOLE_BIAS;
        float row = (fma(line + 0.5f, per_line.x, -0.5f) + WHOLE_BIAS) - WHOLE_BIAS;
        x[i] = fma(row, sphere->step.x, sphere->start.x);
        y[i] = fma(fma(-row, lines.x, line), sphere->step.y, sphere->start.y);
        z[i] = fma(RAYS ? 1 : fma(-line, lines.y, index), sphere->step.z, sphere->start.z);
        totals[i] = 0;
    }
#pragma unroll 1
    for (int end = 0; end < (RAYS && !whole_depth ? 2 : 1); end++) {
        if (FLAT)
            flat_octants(x, y, z, whole_depth, shares);
        else
            tabulated_octants(scene, warp, x, y, z, whole_depth, shares);
        EACH_CORNER {
            totals[i] += (as_int(x[i]) ^ as_int(y[i]) ^ as_int(z[i]) ^ -end) < 0 ? -shares[i] : shares[i];
            z[i] = sphere->start.z;
        }
    }
    EACH_CORNER
        common->corners[first + i * BUNDLE_ITEMS] = whole_depth ? 2 * totals[i] : totals[i];
}

INLINE void add_footprint(const struct scene *scene, const struct bundle *bundle, uint index, float warp,
                          struct slots *slots)
{
    __local struct common *common = bundle->common;
    const struct staged_footprint sphere = common->footprints[index];
    int3 first = convert_int3(sphere.first_box.xyz), counts = convert_int3(sphere.box_counts.xyz);
    int y_stride = RAYS ? 1 : counts.z + 1, x_stride = (counts.y + 1) * y_stride;
    SYNC();
#pragma unroll 1
    for (int corner = get_local_id(0); corner < (counts.x + 1) * x_stride; corner += CORNERS_PER_ITEM * BUNDLE_ITEMS) {
        if (RAYS && !(sphere.kind & CUT))
            look_up_corners(scene, common, &sphere, true, warp, corner);
        else
            look_up_corners(scene, common, &sphere, false, warp, corner);
    }
    SYNC();

    float terms[BUNDLE_SLOTS];
    EACH_SLOT_ALONE {
        uint i = slots->box[0][slot] - first.x, j = slots->box[1][slot] - first.y,
             k = RAYS ? 0 : slots->box[2][slot] - first.z;
        bool inside = (i < counts.x) & (j < counts.y) & (RAYS || k < counts.z);
        int share = 0;
        if (inside || !ON_CPU) { /* A GPU would rather read in vain than branch. */
            __local const int *low = common->corners + (inside ? i * x_stride + j * y_stride + k : 0);
#define ACROSS(at) (((at)[x_stride + y_stride] - (at)[x_stride]) - ((at)[y_stride] - (at)[0]))
            share = RAYS ? ACROSS(low) : ACROSS(low + 1) - ACROSS(low);
#undef ACROSS
        }
        bool hit = inside & (share > SHARE_NOISE);
        terms[slot] = hit ? share : 0;
        slots->count[slot] += hit & (!RAYS | (bundle->bin == 0) | (sphere.start.z == -1));
    }
    add_terms(CHANNELS ? common->weights[index] : sphere.weight, terms, slots);
}
