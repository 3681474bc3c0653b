/* The tree's build against a plain descent on the host: every sphere is in one leaf, inside every box above it, within
 * the depth that the walk's stack allows, and no box is much larger than it must be. */
#include "device/set/tree.h"
#include "support.h"

#include <math.h>
#include <string.h>

#define ROUNDING 0x1p-21

struct built {
    struct test *test;
    size_t count;
    const double *spheres;
    const struct part *parts, *part;
    const struct node *nodes;
    const u32 *rows;
    const double *exact;
    const float *rough;
    bool *seen; /* By row. */
    size_t next_place, nodes_seen, nested_seen, nesting;
};

struct box {
    double low[3], high[3];
};

static const struct box empty_box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

static void grow(struct box *box, const struct box *other)
{
    for (size_t axis = 0; axis < 3; axis++) {
        box->low[axis] = fmin(box->low[axis], other->low[axis]);
        box->high[axis] = fmax(box->high[axis], other->high[axis]);
    }
}

/* Checks the next sphere in tree order, and returns its box in the part's frame. */
static struct box check_sphere(struct built *built)
{
    struct test *test = built->test;
    size_t place = built->next_place++, row = built->rows[place];
    CHECK(test, row < built->count && !built->seen[row]);
    built->seen[row] = true;
    const double *sphere = &built->spheres[4 * row];
    for (size_t i = 0; i < 4; i++) CHECK(test, built->exact[4 * place + i] == sphere[i]);

    struct box box;
    double radius = sphere[3] * built->part->inverse_scale;
    CHECK(test, fabs(built->rough[4 * place + 3] - radius) <= ROUNDING);
    for (size_t axis = 0; axis < 3; axis++) {
        double centre = (sphere[axis] - built->part->centre[axis]) * built->part->inverse_scale;
        CHECK(test, fabs(built->rough[4 * place + axis] - centre) <= ROUNDING);
        CHECK(test, fabs(centre) + radius <= 1 + ROUNDING);
        box.low[axis] = centre - radius;
        box.high[axis] = centre + radius;
    }
    return box;
}

static void check_planes(struct test *test, const struct node *node, size_t slot, const struct box *box)
{
    for (size_t axis = 0; axis < 3; axis++) {
        double below = box->low[axis] - (node->corner[axis] + node->planes[axis][0][slot] * (double)node->step);
        double above = node->corner[axis] + node->planes[axis][1][slot] * (double)node->step - box->high[axis];
        CHECK(test, fmin(below, above) >= -ROUNDING);
        CHECK(test, fmax(below, above) <= 1.1 * node->step + ROUNDING);
    }
}

static struct box check_node(struct built *built, u32 index, size_t depth);

/* Returns the part's box in the frame around it. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is checked. */
static struct box check_nested_part(struct built *built, const struct part *part, size_t depth)
{
    struct test *test = built->test;
    const struct part *parent = built->part;
    CHECK(test, &built->parts[part->parent] == parent && built->next_place == part->first);
    CHECK(test, ++built->nesting <= MAX_NESTING);
    built->nested_seen++;
    built->part = part;
    struct box box = check_node(built, part->root, depth);
    built->part = parent;
    built->nesting--;
    CHECK(test, built->next_place == part->first + part->count);

    for (size_t axis = 0; axis < 3; axis++) {
        double centre = part->centre[axis] - parent->centre[axis];
        box.low[axis] = (centre + box.low[axis] / part->inverse_scale) * parent->inverse_scale;
        box.high[axis] = (centre + box.high[axis] / part->inverse_scale) * parent->inverse_scale;
    }
    return box;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is checked. */
static struct box check_node(struct built *built, u32 index, size_t depth)
{
    struct test *test = built->test;
    CHECK(test, depth < MAX_DEPTH);
    built->nodes_seen++;
    struct box whole = empty_box;
    for (size_t slot = 0; slot < WIDTH; slot++) {
        u32 child = built->nodes[index].children[slot], first = (child - LEAF_BIT) / WIDTH;
        struct box box = empty_box;
        if (child < PART_BIT) {
            box = check_node(built, child, depth + 1);
        } else if (child < LEAF_BIT) {
            box = check_nested_part(built, &built->parts[child - PART_BIT], depth + 1);
        } else if (first == built->count) {
            CHECK(test, isnan(built->rough[4 * built->count]));
            continue;
        } else {
            CHECK(test, first == built->next_place);
            for (u32 i = 0; i <= child % WIDTH; i++) {
                struct box sphere = check_sphere(built);
                grow(&box, &sphere);
            }
        }
        check_planes(test, &built->nodes[index], slot, &box);
        grow(&whole, &box);
    }
    return whole;
}

static void check_extent(struct test *test, const struct extent *extent, const double *spheres, size_t count)
{
    struct box bounds = empty_box;
    double max_radius = 0;
    for (const double *s = spheres; s < spheres + 4 * count; s += 4) {
        grow(&bounds, &(struct box){{s[0] - s[3], s[1] - s[3], s[2] - s[3]}, {s[0] + s[3], s[1] + s[3], s[2] + s[3]}});
        max_radius = fmax(max_radius, s[3]);
    }
    CHECK(test, extent->max_radius == max_radius);
    for (size_t axis = 0; axis < 3; axis++)
        CHECK(test, extent->low[axis] == bounds.low[axis] && extent->high[axis] == bounds.high[axis]);
}

typedef void scene(struct test *test, size_t row, double sphere[4]);

struct shape {
    size_t core_spheres, nested_parts;
};

static struct shape check_tree(struct test *test, scene *make, size_t count)
{
    test->size = count;
    double *spheres = host_memory(test, count * 4 * sizeof *spheres);
    for (size_t row = 0; row < count; row++) make(test, row, &spheres[4 * row]);
    struct table table;
    struct tree tree;
    struct set_column column = column_named("spheres");
    column.values = spheres;
    table_upload(test->stream, stream_keep, &(struct sphere_list){count, 1, &column}, WHOLE_SET, &table);
    tree_build(test->stream, &table, &(struct cell_edges){0}, &tree);

    const struct part *parts = from_device(test, tree.parts, (tree.part_count + tree.nested_count) * sizeof *parts);
    struct built built = {.test = test, .count = count, .spheres = spheres, .seen = host_memory(test, count)};
    built.parts = parts;
    built.nodes = from_device(test, tree.nodes, tree.node_count * sizeof(struct node));
    built.rows = from_device(test, tree.rows, count * sizeof(u32));
    built.exact = from_device(test, tree.exact, count * sizeof(cl_double4));
    built.rough = from_device(test, tree.rough, (count + 1) * sizeof(cl_float4));
    for (u32 root = 0; root < tree.part_count; root++) {
        built.part = &parts[root];
        CHECK(test, built.next_place == built.part->first);
        check_node(&built, built.part->root, 0);
        CHECK(test, built.next_place == built.part->first + built.part->count);
    }
    CHECK(test, built.next_place == count && built.nodes_seen == tree.node_count);
    CHECK(test, built.nested_seen == tree.nested_count);
    CHECK(test, tree.node_count <= MAX_PARTS + count / 3);
    check_extent(test, &tree.extent, spheres, count);

    struct shape shape = {parts[0].count, tree.nested_count};
    end_case(test);
    tree_release(test->stream->device, &tree);
    table_release(test->stream->device, &table);
    return shape;
}

static void cloud(struct test *test, size_t row, double sphere[4])
{
    for (size_t i = 0; i < 4; i++) sphere[i] = random_unit(test);
    sphere[3] *= row % 50 ? 0.01 : 0.3;
}

static void cloud_with_outliers(struct test *test, size_t row, double sphere[4])
{
    static const double far[] = {1e100, -1e50, 1e20, 1e10, -1e6};
    cloud(test, row, sphere);
    if (row < COUNT_OF(far)) sphere[row % 3] = far[row];
}

static void identical(struct test *test __attribute__((unused)), size_t row __attribute__((unused)), double sphere[4])
{
    memcpy(sphere, (double[]){1e9, -3, 0, 0}, 4 * sizeof *sphere);
}

/* A few spheres at each of many scales, which a split at Morton boundaries only peels off a crowd at the origin. */
static void chain(struct test *test, size_t row, double sphere[4])
{
    double scale = row % 4 ? 0 : ldexp(1, (int)(row / 4 % 150));
    cloud(test, row, sphere);
    for (size_t i = 0; i < 4; i++) sphere[i] *= scale;
}

/* At the corners of a cube, and so on for `levels` ever smaller cubes. */
static void at_corners(size_t row, size_t levels, double sphere[4])
{
    for (size_t level = 0; level < levels; level++)
        for (size_t axis = 0; axis < 3; axis++)
            sphere[axis] += ldexp((double)(row >> (3 * level + axis) & 1), -18 * (int)level);
}

static void droplets(struct test *test, size_t row, double sphere[4])
{
    for (size_t i = 0; i < 4; i++) sphere[i] = 1e-8 * random_unit(test);
    at_corners(row, 1, sphere);
}

static void piles(struct test *test __attribute__((unused)), size_t row, double sphere[4])
{
    at_corners(row, 1, sphere);
}

static void droplets_in_droplets(struct test *test __attribute__((unused)), size_t row, double sphere[4])
{
    at_corners(row, 3, sphere);
}

void run_tests(struct test *test)
{
    CHECK(test, check_tree(test, cloud_with_outliers, 300).core_spheres == 295);
    CHECK(test, check_tree(test, droplets, 8 * CROWD).nested_parts == 8);
    if (test->small) return;

    const size_t edges[] = {2, WIDTH, 52, WIDTH * WIDTH, GROUP, SCAN_BLOCK, 32 * SCAN_BLOCK};
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        for (size_t count = edges[i] - 1; count <= edges[i] + 1; count++) {
            CHECK(test, check_tree(test, identical, count).core_spheres == count);
            check_tree(test, cloud, count);
            check_tree(test, chain, count);
        }
    }
    CHECK(test, check_tree(test, cloud_with_outliers, 50000).core_spheres == 49995);
    CHECK(test, check_tree(test, droplets, 8 * CROWD - 8).nested_parts == 0);
    CHECK(test, check_tree(test, cloud, 50000).nested_parts == 0);
    CHECK(test, check_tree(test, piles, 50000).nested_parts == 8);
    CHECK(test, check_tree(test, droplets_in_droplets, 50000).nested_parts == 8 + 64 + 512);
}
