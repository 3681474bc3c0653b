/* Reads the safetensors layout. */
#include "wire/tensors/read.h"

#include "wire/pieces.h"
#include "wire/tensors/tensor.h"

#include <inttypes.h>
#include <string.h>

#define NAME_SLOTS 64 /* The bits of a mask of names. */
#define METADATA_KEY (NAME_SLOTS - 1)
#define CHANNEL_KEY (NAME_SLOTS - 2) /* Only so that an error lists it. */

enum entry_key { ENTRY_DTYPE, ENTRY_SHAPE, ENTRY_OFFSETS };
static const char *const entry_keys[] = {"dtype", "shape", "data_offsets"};

/* A tensor as the header describes it. */
struct tensor_entry {
    char name[JSON_NAME_SIZE];
    const struct row_type *type;
    struct column *column; /* Where it goes. */
    enum dtype dtype;
    uint64_t shape[2], offsets[2];
};

struct safetensors_header {
    struct tensor_entry entries[NAME_SLOTS + MAX_CHANNELS];
    size_t count;
    size_t data_start, data_size;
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

static void read_shape(struct reader *reader, struct tensor_entry *entry)
{
    const uint64_t *shape = entry->shape;
    size_t rank = read_pair(reader, entry->shape);
    if (entry->type->shorter && shape[1] == entry->type->shorter->width) {
        entry->type = entry->type->shorter;
        entry->column->short_rows = true;
    }
    const struct row_type *type = entry->type;
    if (type->width == 1 && rank != 1) reader_fail(reader, "must be [N]");
    if (type->width > 1 && (rank != 2 || shape[1] != type->width))
        reader_fail(reader, "must be [N,%zu], with %s in each row", type->width, type->part_names);
}

static void read_entry(struct reader *reader, struct tensor_entry *entry)
{
    const struct row_type *type = entry->type;
    unsigned missing = ALL_NAMES(entry_keys).mask;
    reader_enter_object(reader);
    for (int key; (key = reader_next_key(reader, ALL_NAMES(entry_keys))) >= 0; missing &= ~BIT(key)) {
        if (key == ENTRY_DTYPE) entry->dtype = (enum dtype)reader_choice(reader, dtypes_for(type));
        if (key == ENTRY_SHAPE) read_shape(reader, entry);
        if (key == ENTRY_OFFSETS && (read_pair(reader, entry->offsets) != 2 || entry->offsets[0] > entry->offsets[1]))
            reader_fail(reader, "must be [begin,end]");
    }
    if (missing) reader_fail(reader, "has no %s", names_list((struct names){entry_keys, missing}).text);
}

/* Opens the reader on the header's text. */
static bool open_header(const struct iovec *pieces, size_t size, struct arena *arena, struct safetensors_header *header,
                        struct reader *reader, struct error *err)
{
    uint64_t length = UINT64_MAX;
    if (size >= SAFETENSORS_PREFIX) {
        const char *prefix = pieces_view(pieces, 0, SAFETENSORS_PREFIX, arena, err);
        if (!prefix) return false;
        memcpy(&length, prefix, sizeof length);
    }
    if (length > size || size - length < SAFETENSORS_PREFIX)
        return fail(err, ERROR_BAD_INPUT,
                    "the body is not safetensors, or is cut short: it must start with the length of its header, as 8 "
                    "little-endian bytes, and then hold that header");
    header->data_start = SAFETENSORS_PREFIX + length;
    header->data_size = size - header->data_start;
    const char *text = pieces_copy(pieces, SAFETENSORS_PREFIX, length, arena, err);
    if (text) reader_open(reader, "the safetensors header", text, text + length, err);
    return text != NULL;
}

/* Metadata are strings, so a period or a cell is JSON between quotes. */
static void read_quoted_cell(struct reader *reader, bool is_period, struct stated_cell *cell)
{
    const char *quoted = json_skip_blanks(reader->at, reader->end);
    reader_skip(reader);
    if (reader->failed) return;
    if (*quoted == '"') {
        struct reader inner;
        reader_open(&inner, "", quoted + 1, reader->at - 1, reader->err);
        (is_period ? reader_period : reader_cell)(&inner, cell);
        if (reader_finish(&inner)) return;
    }
    reader_fail(reader, "must be a string with three %s in the URL",
                is_period ? "lengths, such as \"[1,1,0]\"; or give period"
                          : "edges, such as \"[[1,0,0],[1,2,0],[0,0,0]]\"; or give cell");
}

static void read_metadata(struct reader *reader, struct stated_cell *cell)
{
    char name[JSON_NAME_SIZE];
    if (!cell || *json_skip_blanks(reader->at, reader->end) != '{') {
        reader_skip(reader);
        return;
    }
    for (reader_enter_object(reader); reader_next_name(reader, name);) {
        if (strcmp(name, "period") == 0 || strcmp(name, "cell") == 0)
            read_quoted_cell(reader, strcmp(name, "period") == 0, cell);
        else
            reader_skip(reader);
    }
}

static bool read_entries(struct reader *reader, struct names names, const struct row_type *const *types,
                         struct column *columns, struct channel_columns *channels, struct stated_cell *cell,
                         struct safetensors_header *header)
{
    const char *table[NAME_SLOTS] = {[CHANNEL_KEY] = (CHANNEL_PREFIX "NAME"), [METADATA_KEY] = SAFETENSORS_METADATA};
    for (int key = 0; key < CHANNEL_KEY; key++)
        if (names.mask & BIT(key)) table[key] = names.table[key];
    struct names keys = {table, names.mask | BIT(METADATA_KEY) | (channels ? BIT(CHANNEL_KEY) : 0)};

    reader_enter_object(reader);
    for (struct tensor_entry *entry = header->entries; reader_next_name(reader, entry->name);) {
        bool is_channel = channels && strncmp(entry->name, CHANNEL_PREFIX, strlen(CHANNEL_PREFIX)) == 0;
        int key = is_channel ? CHANNEL_KEY : reader_find_key(reader, keys, entry->name);
        if (key == METADATA_KEY) read_metadata(reader, cell);
        if (key == METADATA_KEY || key < 0) continue;
        entry->type = is_channel ? &weight_row : types[key];
        entry->column =
            is_channel ? channel_columns_add(channels, reader, entry->name + strlen(CHANNEL_PREFIX)) : &columns[key];
        read_entry(reader, entry++);
        header->count++;
    }
    return reader_finish(reader);
}

/* Each tensor must be as long as its shape says, and together they must fill the data exactly. */
static bool check_layout(const struct safetensors_header *header, struct error *err)
{
    size_t covered = 0;
    for (const struct tensor_entry *entry = header->entries; entry < header->entries + header->count; entry++) {
        const char *name = entry->name;
        uint64_t size = entry->offsets[1] - entry->offsets[0];
        size_t stride = entry->type->width * dtype_size(entry->dtype);
        if (entry->offsets[1] > header->data_size)
            return fail(err, ERROR_BAD_INPUT, "%s.data_offsets ends at byte %" PRIu64 ", but the data has only %zu",
                        name, entry->offsets[1], header->data_size);
        if (size % stride || size / stride != entry->shape[0])
            return fail(err, ERROR_BAD_INPUT,
                        "%s.data_offsets spans %" PRIu64 " bytes, but its shape and dtype need %" PRIu64 " rows of %zu",
                        name, size, entry->shape[0], stride);
        for (const struct tensor_entry *other = header->entries; other < entry; other++)
            if (MAX(entry->offsets[0], other->offsets[0]) < MIN(entry->offsets[1], other->offsets[1]))
                return fail(err, ERROR_BAD_INPUT, "the data_offsets of %s and %s overlap", other->name, name);
        covered += size;
    }
    if (covered == header->data_size) return true;
    return fail(err, ERROR_BAD_INPUT, "the tensors' data_offsets cover %zu bytes, but must cover all %zu of the data",
                covered, header->data_size);
}

bool safetensors_read_set(const struct wire_request *request, struct names names, const struct row_type *const *types,
                          struct arena *arena, struct column *columns, struct channel_columns *channels,
                          struct stated_cell *cell, struct error *err)
{
    const struct iovec whole = {(void *)request->body, request->body_size};
    const struct iovec *pieces = request->pieces ? request->pieces : &whole;
    struct safetensors_header header = {0};
    struct reader reader;
    if (!open_header(pieces, request->body_size, arena, &header, &reader, err) ||
        !read_entries(&reader, names, types, columns, channels, cell, &header) || !check_layout(&header, err))
        return false;
    for (const struct tensor_entry *entry = header.entries; entry < header.entries + header.count; entry++) {
        struct tensor tensor = {
            .name = entry->name,
            .type = entry->type,
            .dtype = entry->dtype,
            .bytes = pieces_view(pieces, header.data_start + entry->offsets[0], entry->offsets[1] - entry->offsets[0],
                                 arena, err),
            .rows = entry->shape[0],
            .borrowed = request->pieces != NULL,
        };
        entry->column->data = tensor.bytes ? tensor_load(&tensor, arena, err) : NULL;
        entry->column->count = tensor.rows;
        if (!entry->column->data) return false;
    }
    return true;
}
