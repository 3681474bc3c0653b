/* Fuzzes text tables. One that is accepted must give the same spheres when its line ends are written as CR LF. */
#include "harness.h"

#include <string.h>

static void use_crlf(struct trial *trial)
{
    const char *text = trial->request.body;
    size_t size = trial->request.body_size;
    for (const char *c = text; *c; c++) size += *c == '\n';
    char *out = trial_new_body(trial, size);
    for (; *text; text++) {
        if (*text == '\n') *out++ = '\r';
        *out++ = *text;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trial trial;
    trial_begin(&trial, FORMAT_TABLE, data, size);
    if (trial_run(&trial) && trial.request.body) {
        struct sphere_list first = trial.write.list;
        use_crlf(&trial);
        REQUIRE(trial_run(&trial) && trial.write.list.count == first.count);
        for (const struct set_column *column = first.columns; column < first.columns + first.column_count; column++)
            REQUIRE(memcmp(sphere_list_values(&trial.write.list, column->name), column->values,
                           first.count * column_size(column->type)) == 0);
    }
    trial_end(&trial);
    return 0;
}
