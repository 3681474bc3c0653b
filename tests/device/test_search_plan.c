/* The planner, which launches nothing. Oclgrind gives it a GPU's tuning. */
#include "device/search/search_plan.h"
#include "support.h"

#include <math.h>

struct problem {
    struct device *device;
    struct table table;
    struct tree tree;
    struct query query;
    struct pacer pacer;
    struct search_request request;
};

/* A chunk of a large query, by the tree. */
static void pose(struct test *test, struct problem *problem, struct query_options options, size_t probes)
{
    options.fields = mode_types[options.mode].fields;
    *problem = (struct problem){.device = test->stream->device, .query = {.options = options, .probes = no_probes}};
    problem->table.count = 100000;
    problem->query.probes.count = test->size = probes;
    problem->request = (struct search_request){
        .table = &problem->table,
        .tree = &problem->tree,
        .query = &problem->query,
        .method = METHOD_TREE,
        .count = probes,
        .budget = problem->device->tuning.large,
        .pacer = &problem->pacer,
        .hits_per_probe = 10,
    };
}

static struct search_plan plan_of(const struct problem *problem)
{
    return plan_search(problem->device, &problem->request);
}

static void check_collectors(struct test *test)
{
    static const struct {
        struct query_options options;
        enum collector collector;
        bool keeps_hits, may_bundle;
    } cases[] = {
        {{.kind = KIND_RAYS, .mode = MODE_HITS}, COLLECT_ALL, true, false},
        {{.kind = KIND_RAYS, .mode = MODE_HITS, .limit = 1}, COLLECT_ONE, true, false},
        {{.kind = KIND_RAYS, .mode = MODE_HITS, .limit = 2}, COLLECT_FIRST, true, false},
        {{.kind = KIND_RAYS, .mode = MODE_COVERED}, COLLECT_ALL, true, false},
        {{.kind = KIND_RAYS, .mode = MODE_ANY}, COLLECT_COUNT, false, true},
        {{.kind = KIND_RAYS, .mode = MODE_SUM}, COLLECT_SUM, false, true},
        {{.kind = KIND_POINTS, .mode = MODE_COUNT}, COLLECT_COUNT, false, true},
        {{.kind = KIND_POINTS, .mode = MODE_NEAREST, .limit = 1}, COLLECT_ONE, true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem;
        pose(test, &problem, cases[i].options, 50000);
        test->size = i;
        struct search_plan plan = plan_of(&problem);
        CHECK(test, plan.collector == cases[i].collector && plan.search.keeps_hits == cases[i].keeps_hits);
        CHECK(test, plan.may_bundle == cases[i].may_bundle);
        program_id open = plan_program(&plan, KERNEL_WALK);
        problem.tree.cell.spread = 1;
        plan = plan_of(&problem);
        CHECK(test, program_exists(open) && program_exists(plan_program(&plan, KERNEL_WALK)));
        CHECK(test, plan_program(&plan, KERNEL_WALK) != open);
    }
}

static void check_what_keeps_probes_apart(struct test *test)
{
    struct problem problem;
    size_t fewest = test->stream->device->tuning.large.fewest_bundled;
    pose(test, &problem, (struct query_options){.mode = MODE_COUNT}, fewest);
    CHECK(test, plan_of(&problem).may_bundle);
    problem.request.count--;
    CHECK(test, !plan_of(&problem).may_bundle);
    problem.request.count++;
    problem.request.pacer = NULL;
    CHECK(test, !plan_of(&problem).may_bundle);
    problem.request.pacer = &problem.pacer;
    problem.query.probes.columns[PROBE_RADIUS].rows = host_memory(test, fewest * sizeof(double));
    CHECK(test, !plan_of(&problem).may_bundle);
}

static void check_slices(struct test *test)
{
    struct problem problem;
    pose(test, &problem, (struct query_options){.kind = KIND_RAYS, .mode = MODE_COUNT}, 1);
    CHECK(test, plan_of(&problem).search.slices == problem.device->tuning.ray_slices);
    problem.query.options.mode = MODE_ANY;
    CHECK(test, plan_of(&problem).search.slices == 1);

    problem.request.method = METHOD_FLAT;
    for (problem.table.count = 1; problem.table.count < MAX_SPHERES;
         problem.table.count = problem.table.count * 7 + 1) {
        for (problem.request.slices = 0; problem.request.slices <= 64; problem.request.slices += 64) {
            test->size = problem.table.count;
            struct search_plan plan = plan_of(&problem);
            size_t span = plan.search.flat_span, slices = plan.search.slices;
            CHECK(test, span % WIDTH == 0 && span * slices >= test->size && span * (slices - 1) < test->size);
            CHECK(test, plan.walkers == slices && plan.items >= 1 && plan.items <= slices);
        }
    }
}

/* Chunks cover a query, never straddle a group, and keep within the budget. */
static void check_chunks(struct test *test)
{
    for (int round = 0; round < 300; round++) {
        size_t group = 1 + random_bits(test) % (round % 2 ? 5 : 5000), groups = 1 + random_bits(test) % 40;
        struct query_options sums = {.mode = MODE_SUM, .group = group, .bins = random_bits(test) % 50};
        bool lists = round % 3 == 0;
        struct problem problem;
        pose(test, &problem, lists ? (struct query_options){.mode = MODE_HITS} : sums, group * groups);
        struct search_request *request = &problem.request;
        request->budget.scratch_bytes = (size_t)(64 * KIB * exp(6 * random_unit(test)));
        for (size_t wanted = 100 + random_bits(test) % 5000; request->first < test->size;) {
            size_t first = request->first, count = request->count = search_fit(request, wanted), end = first + count;
            CHECK(test, count >= 1 && count <= wanted && end <= test->size && sums_fit(request));
            CHECK(test, lists || first / group == (end - 1) / group || (first % group == 0 && end % group == 0));
            struct search_plan plan = plan_of(&problem);
            size_t pool = (size_t)plan.search.page_count * PAGE;
            CHECK(test, pool * sizeof(struct hit) <= request->budget.scratch_bytes);
            CHECK(test, !lists || (double)pool >= (double)count * request->hits_per_probe);
            CHECK(test,
                  count * plan.search.partials * plan.search.width * sizeof(double) <= request->budget.scratch_bytes);
            request->first = end;
        }
    }
}

void run_tests(struct test *test)
{
    check_collectors(test);
    check_what_keeps_probes_apart(test);
    check_slices(test);
    check_chunks(test);
    end_case(test);
}
