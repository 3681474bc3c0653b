/* Makes a request of a fuzzer's input, and checks what a reader makes of it. */
#include "harness.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <string.h>

char *trial_new_body(struct trial *trial, size_t size)
{
    struct error err;
    char *body = arena_alloc(&trial->arena, size + 1, &err);
    REQUIRE(body);
    body[size] = '\0';
    trial->request.body = body;
    trial->request.body_size = size;
    return body;
}

void trial_begin(struct trial *trial, enum wire_format format, const uint8_t *data, size_t size)
{
    *trial = (struct trial){.request = {.format = format, .parameters = trial->parameters}};
    const uint8_t *newline = memchr(data, '\n', size);
    size_t line_size = newline ? (size_t)(newline - data) : size, skipped = MIN(line_size + 1, size);
    memcpy(trial->line, data, MIN(line_size, sizeof trial->line - 1));
    memcpy(trial_new_body(trial, size - skipped), data + skipped, size - skipped);

    char *rest = trial->line;
    strsep(&rest, " ");
    while (rest && trial->request.parameter_count < MOST_PARAMETERS) {
        char *value = strsep(&rest, "&"), *name = strsep(&value, "=");
        trial->parameters[trial->request.parameter_count++] = (struct parameter){name, value ? value : ""};
    }
    if (strncmp(trial->line, "get-", strlen("get-")) == 0) trial->request.body = NULL;
}

static void require_within(const double *values, size_t count, double low, double high)
{
    for (size_t i = 0; values && i < count; i++) REQUIRE(values[i] >= low && values[i] <= high);
}

static void require_ids(const int64_t *ids, size_t count, int64_t low)
{
    for (size_t i = 0; ids && i < count; i++) REQUIRE(ids[i] >= low && ids[i] <= MAX_ID);
}

static void check_query(const struct query *query)
{
    const struct probes *probes = &query->probes;
    bool rays = query->options.kind == KIND_RAYS;
    const struct query_options *options = &query->options;
    REQUIRE(!options->fields == (options->per != PER_RAY) && (mode_types[options->mode].kinds & BIT(options->kind)));
    require_within(query->edges, options->bins + 1, options->mode == MODE_SPECTRUM ? -MAX_MAGNITUDE : 0, MAX_MAGNITUDE);
    require_within(probes->source.origin, 3, -MAX_MAGNITUDE, MAX_MAGNITUDE);
    for (size_t i = 0; probes->source.kind == SOURCE_SENT && i < probes->count; i++) {
        const double *vector = probe_row(probes, PROBE_VECTOR, i);
        require_within(probe_row(probes, PROBE_ORIGIN, i), 3, -MAX_MAGNITUDE, MAX_MAGNITUDE);
        require_within(vector, 3, -MAX_MAGNITUDE, MAX_MAGNITUDE);
        require_within(probe_row(probes, PROBE_MIN_DISTANCE, i), 1, 0, MAX_MAGNITUDE);
        require_within(probe_row(probes, PROBE_MAX_DISTANCE, i), 1, rays ? 0 : -MAX_MAGNITUDE, INFINITY);
        require_within(probe_row(probes, PROBE_RADIUS, i), 1, 0, MAX_MAGNITUDE);
        require_ids(probe_row(probes, PROBE_EXCLUDE, i), 1, -1);
        bool segment = *(const uint8_t *)probe_row(probes, PROBE_SEGMENT, i);
        REQUIRE(!rays || segment || vector[0] != 0 || vector[1] != 0 || vector[2] != 0);
    }
}

static void check_logged_options(struct trial *trial)
{
    const char *text = wire_query_options(&trial->query, &trial->arena);
    REQUIRE(text && wire_is_json(text, strlen(text)));
}

static void check_column(const struct set_write *write, size_t index)
{
    const struct set_column *column = &write->list.columns[index];
    REQUIRE(column->values && !write_drops(write, column));
    if (column->type->element == ELEMENT_DOUBLE)
        require_within(column->values, column->type->width * write->list.count, -MAX_MAGNITUDE, MAX_MAGNITUDE);
    const char *channel = column_channel(column);
    if (!channel) return;
    REQUIRE(isalpha((unsigned char)*channel) && strcmp(channel, "weight") != 0);
    for (; *channel; channel++) REQUIRE(isalnum((unsigned char)*channel) || *channel == '_');
    REQUIRE(index == 0 || !column_channel(column - 1) || strcmp(column[-1].name, column->name) < 0);
}

static void check_write(const struct set_write *write)
{
    const struct sphere_list *list = &write->list;
    const double *spheres = sphere_list_values(list, "spheres");
    REQUIRE(list->count == 0 || write->kind == WRITE_PATCH || spheres);
    REQUIRE(list->count == 0 || write->kind == WRITE_PUT || !spheres || sphere_list_ids(list));
    for (size_t i = 0; spheres && i < list->count; i++) REQUIRE(spheres[4 * i + 3] >= 0);
    for (size_t i = 0; i < list->column_count; i++) check_column(write, i);
    require_ids(sphere_list_ids(list), list->count, 0);
    require_ids(write->deleted, write->deleted_count, 0);
    for (size_t i = 0; i < 3; i++) require_within(write->cell.rows[i], 3, -MAX_MAGNITUDE, MAX_MAGNITUDE);
    REQUIRE(cell_check(&write->cell, &(struct error){0}) && write->neighbours <= MAX_NEIGHBOURS);
    for (size_t i = 0; write->neighbours && i < list->count; i++) REQUIRE(spheres[4 * i + 3] == 0);
    require_within(&write->recipe.radius[0], 1, 0, write->recipe.radius[1]);
    for (size_t i = 0; i < 3; i++) require_within(&write->recipe.low[i], 1, -MAX_MAGNITUDE, write->recipe.high[i]);
}

static void check_refusal(const struct error *err)
{
    static const char *locale;
    if (!locale) locale = setlocale(LC_CTYPE, "C.UTF-8");
    REQUIRE(locale);
    REQUIRE(err->code == ERROR_BAD_INPUT || err->code == ERROR_UNSUPPORTED_TYPE);
    REQUIRE(err->detail[0] && strlen(err->detail) < sizeof err->detail - 1 && !strpbrk(err->detail, "\r\n"));
    REQUIRE(mbstowcs(NULL, err->detail, 0) != (size_t)-1);
}

bool trial_run(struct trial *trial)
{
    const struct wire_request *request = &trial->request;
    struct error err = {0};
    bool accepted, rays = strstr(trial->line, "rays");
    if (rays || strstr(trial->line, "points") || !request->body) {
        accepted = wire_read_query(request, rays ? KIND_RAYS : KIND_POINTS, &trial->arena, &trial->query, &err);
        if (accepted) check_query(&trial->query);
        check_logged_options(trial);
    } else {
        accepted = strcmp(trial->line, "patch") == 0 ? wire_read_patch(request, &trial->arena, &trial->write, &err)
                                                     : wire_read_put(request, &trial->arena, &trial->write, &err);
        if (accepted) check_write(&trial->write);
    }
    if (!accepted) check_refusal(&err);
    REQUIRE(accepted == (err.code == ERROR_NONE));
    return accepted;
}

void trial_end(struct trial *trial)
{
    arena_release(&trial->arena);
}
