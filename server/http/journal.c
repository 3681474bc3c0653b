/* Prints a line of key=value pairs, in which a client's text can pass for nothing else. */
#include "http/internal.h"

#include "api/input.h"
#include "api/internal.h"
#include "wire/text.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define REFUSALS_PER_WINDOW 10
#define WINDOW_MS 60000

/* Not a control character, nor what some viewers take for a line end. */
static bool is_plain(const char *character, size_t size)
{
    unsigned char first = (unsigned char)character[0];
    if (size == 1) return first >= ' ' && first != 0x7f && first != '"' && first != '\\';
    if (size == 2) return first != 0xc2 || (unsigned char)character[1] >= 0xa0;
    return size && memcmp(character, "\u2028", 3) != 0 && memcmp(character, "\u2029", 3) != 0;
}

static void print_quoted(FILE *line, const char *key, const char *text, size_t size)
{
    const char *end = text + MIN(size, CLIENT_NAME_SIZE - 1);
    fprintf(line, " %s=\"", key);
    while (text < end) {
        size_t character = text_character_size(text, end);
        if (is_plain(text, character))
            text += fwrite(text, 1, character, line);
        else
            fprintf(line, "\\x%02x", (unsigned char)*text++);
    }
    fputc('"', line);
}

static void print_call(FILE *line, const struct call *call, bool key_refused)
{
    char time[TIMESTAMP_SIZE], client[CLIENT_NAME_SIZE];
    timestamp_print(time, timestamp_now());
    fprintf(line, "raysphere: %s time=%s peer=%s", key_refused ? "refused" : "write", time, call->peer);
    if (input_client_name(call, client)) print_quoted(line, "client", client, strlen(client));
    print_quoted(line, "method", call->method, strlen(call->method));
    if (call->subject_size && strncmp(call->path, "/v1/sets/", strlen("/v1/sets/")) == 0)
        print_quoted(line, "set", call->subject, call->subject_size);
    else
        print_quoted(line, "path", call->path, strlen(call->path));
    fprintf(line, " status=%u", call->reply.status);
    if (call->job.error.code)
        fprintf(line, " code=%s", error_name(call->job.error.code));
    else if (call->job.info.version)
        fprintf(line, " version=%ju", (uintmax_t)call->job.info.version);
}

static bool may_print_refusal(struct journal *journal)
{
    double now = now_ms();
    if (!journal->refusals || now - journal->window_began_ms > WINDOW_MS) {
        journal->window_began_ms = now;
        journal->refusals = 0;
    }
    if (journal->refusals == REFUSALS_PER_WINDOW) return false;
    journal->refusals++;
    return true;
}

/* A pipe that polls as writable takes PIPE_BUF bytes at once, and whole. */
static bool print_line(const struct journal *journal, const struct call *call, bool key_refused)
{
    char text[PIPE_BUF];
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    FILE *line = poll(&output, 1, 0) == 1 ? fmemopen(text, sizeof text, "w") : NULL;
    if (!line) return false;
    print_call(line, call, key_refused);
    if (journal->omitted) fprintf(line, " omitted=%ju", (uintmax_t)journal->omitted);
    fputc('\n', line);
    fclose(line);
    return write(STDERR_FILENO, text, strlen(text)) > 0;
}

void journal_record(struct journal *journal, const struct call *call, bool key_refused)
{
    if (!key_refused && !(call->route && call->route->access == ACCESS_WRITE)) return;
    pthread_mutex_lock(&journal->lock);
    bool printed = (!key_refused || may_print_refusal(journal)) && print_line(journal, call, key_refused);
    journal->omitted = printed ? 0 : journal->omitted + 1;
    pthread_mutex_unlock(&journal->lock);
}
