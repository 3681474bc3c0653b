/* Reads the safetensors layout. */
#include "wire/safetensors.h"

#include "wire/reader.h"
#include "wire/tensor.h"

#include <inttypes.h>
#include <string.h>

#define NAME_SLOTS 32 /* The bits of a mask of names. */
#define METADATA_KEY (NAME_SLOTS - 1)

enum entry_key { ENTRY_DTYPE, ENTRY_SHAPE, ENTRY_OFFSETS };
static const char *const entry_keys[] = {"dtype", "shape", "data_offsets"};

/* A tensor as the header describes it. */
struct entry {
    int key;
    enum dtype dtype;
    uint64_t shape[2], offsets[2];
};

struct header {
    struct entry entries[NAME_SLOTS];
    size_t count;
    const char *data;
    size_t data_size;
};

bool safetensors_likely(const char *body, size_t size)
{
    return size > SAFETENSORS_PREFIX && body[SAFETENSORS_PREFIX - 1] == '\0' && body[SAFETENSORS_PREFIX] == '{';
}

/* Reads a list of whole numbers, keeps the first two, and returns its length. */
static size_t read_pair(struct reader *reader, uint64_t pair[2])
{
    size_t count = 0;
    for (reader_enter_list(reader); reader_next_item(reader); count++) {
        uint64_t value = reader_unsigned(reader, &any_unsigned);
        if (count < 2) pair[count] = value;
    }
    return count;
}

static void read_shape(struct reader *reader, const struct row_type *type, uint64_t shape[2])
{
    size_t rank = read_pair(reader, shape);
    if (type->width == 1 && rank != 1) reader_fail(reader, "must be [N]");
    if (type->width > 1 && (rank != 2 || shape[1] != type->width))
        reader_fail(reader, "must be [N,%zu], with %s in each row", type->width, type->part_names);
}

static void read_entry(struct reader *reader, const struct row_type *type, struct entry *entry)
{
    unsigned missing = ALL_NAMES(entry_keys).mask;
    reader_enter_object(reader);
    for (int key; (key = reader_next_key(reader, ALL_NAMES(entry_keys))) >= 0; missing &= ~BIT(key)) {
        if (key == ENTRY_DTYPE) entry->dtype = (enum dtype)reader_choice(reader, dtypes_for(type));
        if (key == ENTRY_SHAPE) read_shape(reader, type, entry->shape);
        if (key == ENTRY_OFFSETS && (read_pair(reader, entry->offsets) != 2 || entry->offsets[0] > entry->offsets[1]))
            reader_fail(reader, "must be [begin,end]");
    }
    if (missing) reader_fail(reader, "has no %s", names_list((struct names){entry_keys, missing}).text);
}

static bool read_header(const struct wire_request *request, struct names names, const struct row_type *const *types,
                        struct header *header, struct error *err)
{
    uint64_t length = UINT64_MAX;
    if (request->body_size >= SAFETENSORS_PREFIX) memcpy(&length, request->body, sizeof length);
    if (length > request->body_size || request->body_size - length < SAFETENSORS_PREFIX)
        return fail(err, ERROR_BAD_INPUT,
                    "the body is not safetensors, or is cut short: it must start with the length of its header, as 8 "
                    "little-endian bytes, and then hold that header");
    header->data = request->body + SAFETENSORS_PREFIX + length;
    header->data_size = request->body_size - SAFETENSORS_PREFIX - length;

    const char *table[NAME_SLOTS] = {[METADATA_KEY] = SAFETENSORS_METADATA};
    for (int key = 0; key < METADATA_KEY; key++)
        if (names.mask & BIT(key)) table[key] = names.table[key];

    struct reader reader;
    reader_open(&reader, "the safetensors header", request->body + SAFETENSORS_PREFIX, header->data, err);
    reader_enter_object(&reader);
    for (int key; (key = reader_next_key(&reader, (struct names){table, names.mask | BIT(METADATA_KEY)})) >= 0;) {
        if (key == METADATA_KEY) {
            reader_skip(&reader);
        } else {
            header->entries[header->count].key = key;
            read_entry(&reader, types[key], &header->entries[header->count++]);
        }
    }
    return reader_finish(&reader);
}

/* Each tensor must be as long as its shape says, and together they must fill the data exactly. */
static bool check_layout(const struct header *header, struct names names, const struct row_type *const *types,
                         struct error *err)
{
    size_t covered = 0;
    for (const struct entry *entry = header->entries; entry < header->entries + header->count; entry++) {
        const char *name = names.table[entry->key];
        uint64_t size = entry->offsets[1] - entry->offsets[0];
        size_t stride = types[entry->key]->width * dtype_size(entry->dtype);
        if (entry->offsets[1] > header->data_size)
            return fail(err, ERROR_BAD_INPUT, "%s.data_offsets ends at byte %" PRIu64 ", but the data has only %zu",
                        name, entry->offsets[1], header->data_size);
        if (size % stride || size / stride != entry->shape[0])
            return fail(err, ERROR_BAD_INPUT,
                        "%s.data_offsets spans %" PRIu64 " bytes, but its shape and dtype need %" PRIu64 " rows of %zu",
                        name, size, entry->shape[0], stride);
        for (const struct entry *other = header->entries; other < entry; other++)
            if (MAX(entry->offsets[0], other->offsets[0]) < MIN(entry->offsets[1], other->offsets[1]))
                return fail(err, ERROR_BAD_INPUT, "the data_offsets of %s and %s overlap", names.table[other->key],
                            name);
        covered += size;
    }
    if (covered == header->data_size) return true;
    return fail(err, ERROR_BAD_INPUT, "the tensors' data_offsets cover %zu bytes, but must cover all %zu of the data",
                covered, header->data_size);
}

bool safetensors_read(const struct wire_request *request, struct names names, const struct row_type *const *types,
                      struct arena *arena, struct column *columns, struct error *err)
{
    struct header header = {0};
    if (!read_header(request, names, types, &header, err) || !check_layout(&header, names, types, err)) return false;
    for (const struct entry *entry = header.entries; entry < header.entries + header.count; entry++) {
        struct tensor tensor = {.name = names.table[entry->key],
                                .type = types[entry->key],
                                .dtype = entry->dtype,
                                .bytes = header.data + entry->offsets[0],
                                .rows = entry->shape[0]};
        columns[entry->key] = (struct column){tensor_load(&tensor, arena, err), tensor.rows};
        if (!columns[entry->key].data) return false;
    }
    return true;
}
