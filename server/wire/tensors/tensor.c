/* Turns one tensor of a request into a checked column. */
#include "wire/tensors/tensor.h"

#include "wire/number.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Rows that are screened at once. They stay in the first-level cache between the screen's loops. */
#define BLOCK_ROWS 32
#define SMALLEST_SHARE (2 * MIB)
#define MOST_SHARES 8
#define LARGEST_STAGED (128 * MIB)

const char *const dtype_names[NUM_DTYPES] = {"F32", "F64", "I32", "U32", "I64", "U64", "BOOL"};

size_t dtype_size(enum dtype dtype)
{
    static const size_t sizes[NUM_DTYPES] = {4, 8, 4, 4, 8, 8, 1};
    return sizes[dtype];
}

struct names dtypes_for(const struct row_type *type)
{
    unsigned reals = BIT(DTYPE_F32) | BIT(DTYPE_F64);
    unsigned integers = BIT(DTYPE_I32) | BIT(DTYPE_U32) | BIT(DTYPE_I64) | BIT(DTYPE_U64);
    return (struct names){dtype_names, type->element == ELEMENT_DOUBLE ? reals : integers};
}

typedef uint64_t bits_pair __attribute__((vector_size(16)));

/* Magnitudes, with infinity and NaN on top, are ordered as their bits are, so one that is too large borrows in a
 * subtraction. That takes no branch, and two at a time. */
static bool magnitudes_fit(const double *values, size_t count)
{
    uint64_t ceiling;
    memcpy(&ceiling, &any_real.high, sizeof ceiling);
    bits_pair borrows = {0}, bits;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i += 2) {
        memcpy(&bits, values + i, sizeof bits);
        borrows |= ceiling - (bits & INT64_MAX);
    }
    return (borrows[0] | borrows[1]) <= INT64_MAX;
}

/* A quick test that passes nearly every block of valid rows, and no other. */
static bool block_is_plainly_valid(const struct row_type *type, const double *values)
{
    if (!magnitudes_fit(values, BLOCK_ROWS * type->width)) return false;

    /* Only the last part of a row can have a narrower range. */
    size_t last = type->width - 1;
    for (size_t row = 0; type->parts[last]->low == 0 && row < BLOCK_ROWS; row++)
        if (values[row * type->width + last] < 0) return false;
    for (size_t row = 0; type->nonzero && row < BLOCK_ROWS; row++)
        if (vector_is_zero(values + row * 3)) return false;
    return true;
}

static bool check_real_row(const struct tensor *tensor, const double *values, size_t row, struct error *err)
{
    const struct row_type *type = tensor->type;
    for (size_t part = 0; part < type->width; part++) {
        if (quantity_admits(type->parts[part], values[part]) || (type->endless && values[part] == INFINITY)) continue;
        char text[NUMBER_TEXT_SIZE], subscript[NUMBER_TEXT_SIZE] = "";
        *number_print_double(text, values[part]) = '\0';
        if (type->width > 1) snprintf(subscript, sizeof subscript, "[%zu]", part);
        return fail_at(err, row, ERROR_BAD_INPUT, "%s[%zu]%s must be %s, not %s", tensor->name, row, subscript,
                       type->parts[part]->wording, text);
    }
    if (type->nonzero && vector_is_zero(values))
        return fail_at(err, row, ERROR_BAD_INPUT, "%s[%zu] has length zero", tensor->name, row);
    return true;
}

/* Fills `count` values of the column, from index `first` on. */
static void copy_reals(const struct tensor *tensor, double *column, size_t first, size_t count)
{
    const char *bytes = tensor->bytes + first * dtype_size(tensor->dtype);
    if (tensor->dtype == DTYPE_F64) {
        memcpy(column + first, bytes, count * sizeof(double));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        column[first + i] = value;
    }
}

/* `copy` is NULL when the tensor is used in place. */
static bool load_reals(const struct tensor *tensor, double *copy, size_t first, size_t end, struct error *err)
{
    const double *column = copy ? copy : (const void *)tensor->bytes;
    size_t width = tensor->type->width;
    for (; first < end; first += BLOCK_ROWS) {
        size_t rows = MIN(BLOCK_ROWS, end - first);
        if (copy) copy_reals(tensor, copy, first * width, rows * width);
        if (rows == BLOCK_ROWS && block_is_plainly_valid(tensor->type, column + first * width)) continue;
        for (size_t row = first; row < first + rows; row++)
            if (!check_real_row(tensor, column + row * width, row, err)) return false;
    }
    return true;
}

/* A U64 of 2^63 or more comes out negative. */
static inline int64_t integer_at(const struct tensor *tensor, size_t row)
{
    if (tensor->dtype == DTYPE_I64 || tensor->dtype == DTYPE_U64) {
        int64_t wide;
        memcpy(&wide, tensor->bytes + row * sizeof wide, sizeof wide);
        return wide;
    }
    int32_t narrow;
    memcpy(&narrow, tensor->bytes + row * sizeof narrow, sizeof narrow);
    return tensor->dtype == DTYPE_I32 ? (int64_t)narrow : (int64_t)(uint32_t)narrow;
}

static bool load_integers(const struct tensor *tensor, void *copy, size_t first, size_t end, struct error *err)
{
    const struct quantity *quantity = tensor->type->parts[0];
    bool is_unsigned = tensor->dtype == DTYPE_U64;
    int64_t low = is_unsigned ? 0 : (int64_t)quantity->low, high = (int64_t)quantity->high;
    for (size_t row = first; row < end; row++) {
        int64_t value = integer_at(tensor, row);
        if (value < low || value > high) {
            bool negative = value < 0 && !is_unsigned;
            return fail_at(err, row, ERROR_BAD_INPUT, "%s[%zu] must be %s, not %s%" PRIu64, tensor->name, row,
                           quantity->wording, negative ? "-" : "", negative ? -(uint64_t)value : (uint64_t)value);
        }
        if (copy) element_store(tensor->type->element, copy, row, (double)value);
    }
    return true;
}

/* Rows [first, end) of a tensor, which one thread loads. */
struct share {
    const struct tensor *tensor;
    void *copy;
    size_t first, end;
    struct error error;
};

static void *load_share(void *context)
{
    struct share *share = context;
    if (share->tensor->type->element == ELEMENT_DOUBLE)
        load_reals(share->tensor, share->copy, share->first, share->end, &share->error);
    else
        load_integers(share->tensor, share->copy, share->first, share->end, &share->error);
    return NULL;
}

/* One core reads memory more slowly than a GPU answers the rays in it. Reports the first row at fault. */
static bool load_shares(const struct tensor *tensor, void *copy, struct error *err)
{
    size_t count = MIN(tensor->rows * row_size(tensor->type) / SMALLEST_SHARE, MOST_SHARES);
    size_t cores = count > 1 ? core_count() : 1;
    count = MAX(MIN(count, cores), 1);
    struct share shares[MOST_SHARES];
    for (size_t i = 0; i < count; i++)
        shares[i] = (struct share){tensor, copy, tensor->rows * i / count, tensor->rows * (i + 1) / count, {0}};

    pthread_t threads[MOST_SHARES];
    size_t started = 0;
    while (started + 1 < count && pthread_create(&threads[started], NULL, load_share, &shares[started]) == 0) started++;
    for (size_t i = started; i < count; i++) load_share(&shares[i]);
    for (size_t i = 0; i < started; i++) pthread_join(threads[i], NULL);

    for (size_t i = 0; i < count; i++) {
        if (!shares[i].error.code) continue;
        *err = shares[i].error;
        return false;
    }
    return true;
}

const void *tensor_load(const struct tensor *tensor, struct arena *arena, struct error *err)
{
    /* Admitted integers have the same bits whether signed or not, so equal sizes are enough. */
    size_t size = dtype_size(tensor->dtype), column_bytes = tensor->rows * row_size(tensor->type);
    bool fits = size * tensor->type->width == row_size(tensor->type) && (uintptr_t)tensor->bytes % size == 0;
    /* A GPU's driver would itself copy them to pinned memory, on one thread. Here that comes with the check. */
    bool staged = tensor->borrowed && block_pool_pins(arena->pool) && column_bytes <= LARGEST_STAGED;
    if (fits && !staged) return load_shares(tensor, NULL, err) ? tensor->bytes : NULL;
    void *copy = arena_alloc(arena, column_bytes, err);
    return copy && load_shares(tensor, copy, err) ? copy : NULL;
}
