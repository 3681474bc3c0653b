/* Reads and prints RFC 3339. */
#include "api/internal.h"

#include "wire/text.h"

#include <stdio.h>
#include <string.h>

#define MICROSECONDS 1000000

int64_t timestamp_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * MICROSECONDS + now.tv_nsec / 1000;
}

void timestamp_print(char text[TIMESTAMP_SIZE], int64_t time_us)
{
    time_t seconds = time_us / MICROSECONDS;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    size_t used = strftime(text, TIMESTAMP_SIZE, "%FT%T", &parts);
    snprintf(text + used, TIMESTAMP_SIZE - used, ".%06dZ", (int)(time_us % MICROSECONDS));
}

/* Returns where it ends. */
static const char *read_fraction(const char *text, bool round_up, int64_t *fraction_us)
{
    bool finer = false;
    for (int64_t unit = MICROSECONDS / 10; is_digit(*text); text++, unit /= 10) {
        *fraction_us += unit * (*text - '0');
        finer |= !unit && *text != '0';
    }
    *fraction_us += round_up && finer;
    return text;
}

/* A plus that was not encoded in the URL arrives as a blank. */
static bool read_offset(const char *text, int64_t *seconds)
{
    struct tm offset = {0};
    const char *end = *text && strchr("+- ", *text) ? strptime(text + 1, "%H:%M", &offset) : NULL;
    *seconds = (int64_t)(*text == '-' ? -60 : 60) * (60 * offset.tm_hour + offset.tm_min);
    return end ? !*end : strcasecmp(text, "Z") == 0;
}

bool timestamp_parse(const char *text, bool round_up, int64_t *time_us)
{
    struct tm parts = {0};
    const char *at = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &parts) : NULL;
    if (!at || !*at || !strchr("Tt ", *at)) return false;
    int day = parts.tm_mday;
    int64_t midnight = timegm(&parts), fraction_us = 0, offset;
    at = strptime(at + 1, "%H:%M:%S", &parts);
    if (!at || parts.tm_mday != day) return false; /* timegm has moved a day that its month lacks. */
    if (*at == '.' && is_digit(at[1])) at = read_fraction(at + 1, round_up, &fraction_us);
    if (!read_offset(at, &offset)) return false;
    int seconds = (parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec;
    *time_us = (midnight + seconds - offset) * MICROSECONDS + fraction_us;
    return true;
}
