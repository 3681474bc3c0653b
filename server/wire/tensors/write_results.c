/* The results of a query as a safetensors reply. */
#include "base/tallies.h"
#include "wire/json/write.h"
#include "wire/tensors/write.h"

static void add_field(struct tensor_reply *reply, const struct row_shape *shape, size_t rows, const void *data)
{
    static const enum dtype dtypes[] = {
        [NUMBER_F64] = DTYPE_F64, [NUMBER_I64] = DTYPE_I64, [NUMBER_F32] = DTYPE_F32, [NUMBER_BOOL] = DTYPE_BOOL};
    tensors_add(reply, shape->tensor, dtypes[shape->number], (size_t[]){rows, shape->axes[0], shape->axes[1]},
                1 + shape->rank, data);
}

bool wire_results_binary(const struct reply_head *head, const struct query *query, const struct results *results,
                         struct arena *arena, struct wire_spans *body, struct error *err)
{
    bool lists = mode_has_lists(query->options.mode);
    int64_t *offsets = results->offsets;
    if (lists && !query->probes.count) {
        if (!(offsets = arena_alloc(arena, sizeof *offsets, err))) return false;
        *offsets = 0;
    }
    struct tensor_reply reply = {.body = body};
    if (!tensors_begin(&reply, head->set, head->version, 1 + NUM_FIELDS, arena, err)) return false;

    char timing[TIMING_TEXT_SIZE];
    *json_print_timing(timing, &results->timing) = '\0';
    tensors_add_number(&reply, "query_id", head->query_id);
    tensors_add_text(&reply, "method", method_names[results->method]);
    tensors_add_text(&reply, "timing_ms", timing);

    if (lists) tensors_add(&reply, "offsets", DTYPE_I64, (size_t[]){query->probes.count + 1}, 1, offsets);
    struct tally_array tallies[NUM_TALLIES];
    for (size_t i = 0, count = tallies_list(query, results, tallies); i < count; i++)
        tensors_add(&reply, tallies[i].name, DTYPE_I64, tallies[i].shape, tallies[i].rank, tallies[i].values);
    for (int integers = 1; integers >= 0; integers--) {
        EACH_FIELD (field, query->options.fields) {
            struct row_shape shape = shape_of(&query->options, field);
            if ((shape.number == NUMBER_I64) == integers)
                add_field(&reply, &shape, results_rows(query, results), results->columns[field]);
        }
    }
    return tensors_finish(&reply, err);
}
