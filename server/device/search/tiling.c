/* Chooses the box of places that holds a stretch, and the tile that is most nearly a cube in space. */
#include "device/search/tiling.h"

#include "base/common.h"
#include "base/vector.h"

#define MOST_PLACES_PER_PROBE 4

static void find_box(struct tiling *tiling, size_t count, u64 sizes[3])
{
    u64 first = tiling->first, last = first + count - 1, stride = tiling->shape[1] * tiling->shape[2];
    bool whole = false;
    for (size_t axis = 0; axis < 3; axis++) {
        tiling->corner[axis] = whole ? 0 : first / stride;
        sizes[axis] = whole ? tiling->shape[axis] : last / stride - first / stride + 1;
        whole |= sizes[axis] > 1;
        first %= stride;
        last %= stride;
        stride = axis == 0 ? tiling->shape[2] : 1;
    }
}

size_t plan_tiles(const struct probe_source *source, u64 first, size_t count, struct tiling *tiling)
{
    *tiling = (struct tiling){.first = first, .sides = {1, 1, 1}};
    double lengths[3];
    for (size_t axis = 0; axis < 3; axis++) {
        tiling->shape[axis] = source->shape[axis];
        lengths[axis] = length_of(vector_at(source->steps[axis]));
    }
    if (source->kind == SOURCE_SURFACES) { /* A row for each sphere, whose place says nothing of where it lies. */
        tiling->shape[1] = 1;
        tiling->shape[2] = source->samples;
        lengths[0] = lengths[1] = INFINITY;
    }
    u64 sizes[3];
    find_box(tiling, count, sizes);

    /* Each doubling repeats the places so far, so that any aligned run of them is compact too. */
    for (size_t places = 1; places < BUNDLE_SIZE; places *= 2) {
        u32 shortest = 2;
        for (u32 axis = 2; axis-- > 0;)
            if (tiling->sides[axis] < sizes[axis] && isfinite(lengths[axis]) &&
                (tiling->sides[shortest] >= sizes[shortest] || lengths[axis] < lengths[shortest]))
                shortest = axis;
        memcpy(tiling->offsets[places], tiling->offsets[0], places * sizeof tiling->offsets[0]);
        for (size_t i = places; i < 2 * places; i++) tiling->offsets[i][shortest] += tiling->sides[shortest];
        tiling->sides[shortest] *= 2;
        lengths[shortest] *= 2;
    }

    double size = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        u64 tiles = howmany(sizes[axis], tiling->sides[axis]);
        tiling->tiles[axis] = (u32)tiles;
        size *= (double)tiles * tiling->sides[axis];
    }
    return size <= MOST_PLACES_PER_PROBE * (double)count ? (size_t)size : 0;
}
