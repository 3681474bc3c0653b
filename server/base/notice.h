/* What a user may want to hear of, though nothing failed. The engine never prints: it hands these to its owner. */
#pragma once

enum notice_kind {
    NOTICE_COMPILING,    /* Kernels are being compiled, which takes a while. */
    NOTICE_CPU_FALLBACK, /* `auto` found no usable GPU. */
    NOTICE_BUILD_LOG,    /* What the compiler said of a program that it refused. */
    NOTICE_MIGRATING,    /* The database is being brought to this release's format. */
    NOTICE_NOT_RESIDENT, /* A stored set has no room on the device. */
};

/* Any thread may call `hear`, which may be NULL. The text has no final newline, and lasts only for the call. */
struct notice_sink {
    void (*hear)(void *context, enum notice_kind kind, const char *text);
    void *context;
};

void notify(const struct notice_sink *sink, enum notice_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
