/* Threads that touch each page of some memory, from its start. */
#include "base/prefault.h"

#include "base/common.h"

#include <stdatomic.h>
#include <stdlib.h>

#define MOST_THREADS 8
#define PAGE_BYTES (4 * KIB)
#define PIECE_BYTES (2 * MIB) /* A huge page, which two threads would otherwise both clear. */

struct prefault {
    char *memory;
    size_t size;
    atomic_size_t next; /* Where the next piece begins. */
    pthread_t threads[MOST_THREADS];
    size_t thread_count;
};

/* Swapping 0 for 0 is a write that cannot undo another's. ThreadSanitizer would take it for a race all the same. */
__attribute__((no_sanitize("thread"))) static void touch(void *byte)
{
    char zero = 0;
    atomic_compare_exchange_strong((volatile atomic_char *)byte, &zero, 0);
}

static void *touch_pieces(void *argument)
{
    struct prefault *prefault = argument;
    for (size_t first; (first = atomic_fetch_add(&prefault->next, PIECE_BYTES)) < prefault->size;)
        for (size_t at = first; at < MIN(first + PIECE_BYTES, prefault->size); at += PAGE_BYTES)
            touch(prefault->memory + at);
    return NULL;
}

struct prefault *prefault_start(void *memory, size_t size)
{
    struct prefault *prefault = size >= PIECE_BYTES ? malloc(sizeof *prefault) : NULL;
    if (!prefault) return NULL;
    *prefault = (struct prefault){.memory = memory, .size = size};
    size_t wanted = MIN(MIN(size / PIECE_BYTES, core_count() / 2), MOST_THREADS);
    while (prefault->thread_count < wanted &&
           pthread_create(&prefault->threads[prefault->thread_count], NULL, touch_pieces, prefault) == 0)
        prefault->thread_count++;
    return prefault;
}

void prefault_stop(struct prefault *prefault)
{
    if (!prefault) return;
    prefault->next = prefault->size;
    for (size_t i = 0; i < prefault->thread_count; i++) pthread_join(prefault->threads[i], NULL);
    free(prefault);
}
