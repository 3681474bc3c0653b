/* Fuzzes JSON bodies and URL parameters. What is accepted must be JSON, and cJSON must find the same numbers in it. */
#include "harness.h"
#include "wire/text.h"

#include <cjson/cJSON.h>
#include <string.h>

#define LONGEST_CJSON_NUMBER 63

static bool has_long_number(const char *text)
{
    for (; *text; text++)
        if (strspn(text, "0123456789+-.eE") > LONGEST_CJSON_NUMBER) return true;
    return false;
}

/* Compares the first `kept` numbers of each row, which has `width` among the values. */
static void require_same_rows(const cJSON *rows, const double *values, size_t count, int width, int kept)
{
    REQUIRE(!rows || (size_t)cJSON_GetArraySize(rows) == count);
    for (const cJSON *row = rows ? rows->child : NULL; row; row = row->next, values += width) {
        REQUIRE(cJSON_GetArraySize(row) >= kept && cJSON_GetArraySize(row) <= width);
        for (int i = 0; i < kept; i++) REQUIRE(cJSON_GetArrayItem(row, i)->valuedouble == values[i]);
    }
}

static void compare_with_cjson(const struct trial *trial, const char *text)
{
    cJSON *root = cJSON_Parse(text);
    REQUIRE(root);
    const struct probes *probes = &trial->query.probes;
    require_same_rows(cJSON_GetObjectItem(root, "points"), probe_row(probes, PROBE_ORIGIN, 0), probes->count, 3, 3);
    require_same_rows(cJSON_GetObjectItem(root, "spheres"), sphere_list_values(&trial->write.list, "spheres"),
                      trial->write.list.count, 4, trial->write.neighbours ? 3 : 4);
    cJSON_Delete(root);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trial trial;
    trial_begin(&trial, FORMAT_JSON, data, size);
    if (trial_run(&trial) && trial.request.body && trial.request.body_size) {
        const char *end = trial.request.body + trial.request.body_size, *text = text_skip_mark(trial.request.body, end);
        REQUIRE(wire_is_json(text, (size_t)(end - text)));
        if (!has_long_number(text)) compare_with_cjson(&trial, text);
    }
    trial_end(&trial);
    wire_is_json((const char *)data, size); /* It must not need a NUL at the end. */
    return 0;
}
