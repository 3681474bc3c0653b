/* The choice among devices that no one machine has. */
#include "support.h"

static unsigned chosen(struct test *test, const struct device_catalog *catalog, const char *choice)
{
    struct error err;
    const struct device_info *info = device_catalog_choose(catalog, choice, &err);
    CHECK(test, info);
    return (unsigned)(info - catalog->devices);
}

void run_tests(struct test *test)
{
    static struct device_catalog catalog = {
        .devices =
            {
                {.type = "cpu", .uses_host_memory = true},
                {.type = "gpu", .uses_host_memory = true},
                {.type = "gpu", .unusable = "it has no double precision"},
                {.type = "gpu"},
                {.type = "gpu"},
            },
        .count = 5,
    };
    CHECK(test, chosen(test, &catalog, "auto") == 3);
    CHECK(test, chosen(test, &catalog, "gpu") == 3);
    CHECK(test, chosen(test, &catalog, "cpu") == 0);
    CHECK(test, chosen(test, &catalog, "1") == 1);
    catalog.count = 3;
    CHECK(test, chosen(test, &catalog, "auto") == 1);
    catalog.count = 1;
    CHECK(test, chosen(test, &catalog, "auto") == 0);
}
