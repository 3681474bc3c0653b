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
        REQUIRE(memcmp(trial.write.list.spheres, first.spheres, first.count * 4 * sizeof(double)) == 0);
    }
    trial_end(&trial);
    return 0;
}
