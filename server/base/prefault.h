/* Takes the page faults of fresh memory on other threads, ahead of whoever is about to fill it. One thread takes longer
 * over the faults of a reply than a GPU does over its values. */
#pragma once

#include <stddef.h>

struct prefault;

/* Changes no byte, so the memory may be written meanwhile. NULL if there is too little to be worth a thread. */
struct prefault *prefault_start(void *memory, size_t size);

/* Gives up what is left, and returns once no thread touches the memory. Accepts NULL. */
void prefault_stop(struct prefault *prefault);
