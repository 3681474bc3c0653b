/* The rules for channels' names. */
#include "wire/channels.h"

#include "wire/text.h"

#include <string.h>

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool channel_check_spelling(const char *text, const char *end, struct error *err)
{
    const char *at = text;
    while (at < end && (is_letter(*at) || (at > text && (is_digit(*at) || *at == '_')))) at++;
    if (at == end && end > text && end - text < CHANNEL_NAME_SIZE) return true;
    return fail(err, ERROR_BAD_INPUT,
                "%s cannot name a channel; start with a letter, and use at most %d letters, digits and underscores",
                text_quote(text, end).text, CHANNEL_NAME_SIZE - 1);
}

bool channel_names_add(struct channel_names *channels, const char *text, const char *end, struct error *err)
{
    char name[CHANNEL_NAME_SIZE] = "";
    if (!channel_check_spelling(text, end, err)) return false;
    memcpy(name, text, (size_t)(end - text));
    if (strcmp(name, "weight") == 0)
        return fail(err, ERROR_BAD_INPUT,
                    "\"weight\" cannot name a channel, since in a query it stands for the weights; use another name");
    if (channel_names_have(channels, name)) return fail(err, ERROR_BAD_INPUT, "the channel %s is given twice", name);
    if (channels->count == MAX_CHANNELS)
        return fail(err, ERROR_BAD_INPUT, "the channel %s is one too many; a set has at most %d", name, MAX_CHANNELS);
    memcpy(channels->names[channels->count++], name, sizeof name);
    return true;
}

void reader_channel(struct reader *reader, char name[CHANNEL_NAME_SIZE])
{
    char text[JSON_NAME_SIZE];
    reader_name(reader, text);
    reader->failed = reader->failed || !channel_check_spelling(text, strchr(text, '\0'), reader->err);
    stpcpy(name, reader->failed ? "" : text);
}

struct column *channel_columns_add(struct channel_columns *channels, struct reader *reader, const char *name)
{
    reader->failed = reader->failed || !channel_names_add(&channels->names, name, strchr(name, '\0'), reader->err);
    return reader->failed ? NULL : &channels->columns[channels->names.count - 1];
}
