/* The sort of hit lists against qsort. */
#include "device/search/hit_lists.h"
#include "support.h"

#include <stdlib.h>

#define SLICES 2

static int by_probe_distance_and_row(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    if (a->probe != b->probe) return a->probe < b->probe ? -1 : 1;
    if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static bool same_hit(const struct hit *a, const struct hit *b)
{
    return by_probe_distance_and_row(a, b) == 0 && a->exit == b->exit && a->image == b->image;
}

/* Distances tie often, and otherwise may differ only in the last bit. No two rows are the same. */
static struct hit random_hit(struct test *test, u32 probe, u32 serial)
{
    double distance = serial % 3 ? 1 + (double)(random_bits(test) % 50) * 0x1p-52 : 3 * random_unit(test) - 1;
    return (struct hit){distance, serial * 0x9e3779b9U, probe, random_unit(test), random_bits(test)};
}

/* Lays the hits out as a walk would, with an unused page and the last walker's first. Returns how many pages that took.
 */
static u32 fill_pool(const struct hit *hits, const u32 *starts, size_t walkers, struct hit *pool,
                     struct page_owner *owners)
{
    u32 pages = 0;
    owners[pages++] = (struct page_owner){0, UNUSED_PAGE};
    for (size_t walker = walkers; walker-- > 0;) {
        for (u32 i = 0; i < starts[walker + 1] - starts[walker]; i++) {
            if (i % PAGE == 0) owners[pages++] = (struct page_owner){(u32)walker, i};
            pool[(pages - 1) * PAGE + i % PAGE] = hits[starts[walker] + i];
        }
    }
    return pages;
}

static void check_lists(struct test *test, const u32 *lengths, size_t probes)
{
    size_t walkers = probes * SLICES, longest = 0;
    u32 *starts = host_memory(test, (walkers + 1) * sizeof *starts);
    for (size_t probe = 0; probe < probes; probe++) {
        starts[probe * SLICES + 1] = starts[probe * SLICES] + random_bits(test) % (lengths[probe] + 1);
        starts[probe * SLICES + 2] = starts[probe * SLICES] + lengths[probe];
        longest = MAX(longest, lengths[probe]);
    }
    u32 count = starts[walkers], page_count = count / PAGE + (u32)walkers + 1;
    test->size = longest;
    struct hit *expected = host_memory(test, count * sizeof *expected);
    for (u32 probe = 0; probe < probes; probe++)
        for (u32 i = starts[probe * SLICES]; i < starts[(probe + 1) * SLICES]; i++)
            expected[i] = random_hit(test, probe, i);

    size_t pool_size = (size_t)page_count * PAGE * sizeof(struct hit),
           owners_size = page_count * sizeof(struct page_owner);
    struct hit *pool = host_memory(test, pool_size);
    struct page_owner *owners = host_memory(test, owners_size);
    struct status status = {.pages = fill_pool(expected, starts, walkers, pool, owners), .hits = count};
    struct search search = {.slices = SLICES, .page_count = page_count, .max_hits = count};
    struct hit_lists lists = {&search, to_device(test, &status, sizeof status),
                              to_device(test, starts, (walkers + 1) * sizeof *starts), to_device(test, pool, pool_size),
                              to_device(test, owners, owners_size)};

    const u32 *order = from_device(test, sort_hits(test->stream, &lists, 1, longest), count * sizeof *order);
    qsort(expected, count, sizeof *expected, by_probe_distance_and_row);
    for (u32 i = 0; i < count; i++)
        CHECK(test, order[i] < page_count * PAGE && same_hit(&pool[order[i]], &expected[i]));
    end_case(test);
}

void run_tests(struct test *test)
{
    const u32 short_lists[] = {0, 1, PAGE - 1, PAGE, PAGE + 1, 0, 0, 15, 16, 17, 31, 32, 33, 49, GROUP + 1, 0};
    check_lists(test, short_lists, COUNT_OF(short_lists));
    check_lists(test, (u32[]){5, SORTED_RUN + 1}, 2);
    if (test->small) return;

    u32 many[3000];
    for (size_t i = 0; i < COUNT_OF(many); i++) many[i] = (u32)(random_bits(test) % (i % 100 ? 20 : 3 * SORTED_RUN));
    check_lists(test, many, COUNT_OF(many));
    check_lists(test, (u32[]){SORTED_RUN - 1, SORTED_RUN, 1}, 3); /* The fullest tile. */

    const u32 edges[] = {PAGE, 64, GROUP, SORTED_RUN, 2 * SORTED_RUN, 3 * SORTED_RUN, 16 * SORTED_RUN};
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        for (u32 length = edges[i] - 1; length <= edges[i] + 1; length++) {
            const u32 lengths[] = {3, length, 0, length, 1};
            check_lists(test, lengths, COUNT_OF(lengths));
        }
    }
}
