/* Fuzzes safetensors bodies. A body that starts with a brace gets the length of its first line in front, so that a
 * change to the header need not be matched by a change to that length. Any other body is taken as it is. */
#include "harness.h"

#include <string.h>

static void prefix_header_length(struct trial *trial)
{
    const char *text = trial->request.body;
    size_t size = trial->request.body_size;
    const char *newline = memchr(text, '\n', size);
    uint64_t length = newline ? (uint64_t)(newline + 1 - text) : size;
    char *body = trial_new_body(trial, sizeof length + size);
    memcpy(mempcpy(body, &length, sizeof length), text, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trial trial;
    trial_begin(&trial, FORMAT_SAFETENSORS, data, size);
    if (trial.request.body && trial.request.body[0] == '{') prefix_header_length(&trial);
    trial_run(&trial);
    trial_end(&trial);
    return 0;
}
