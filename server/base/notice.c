/* Formats notices. */
#include "base/notice.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void notify(const struct notice_sink *sink, enum notice_kind kind, const char *format, ...)
{
    if (!sink->hear) return;
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) >= 0) {
        sink->hear(sink->context, kind, text);
        free(text);
    }
    va_end(arguments);
}
