/* What the LD_PRELOAD libraries in this folder share. */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The function that a wrapper of that name stands in front of. */
#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* Counts a call. True for the one that the test chose. */
static inline bool runs_out(_Atomic int64_t *countdown)
{
    return *countdown > 0 && --*countdown == 0;
}

/* Maps the file through which the test steers and watches the library. */
static inline void *map_controls(size_t size)
{
    const char *path = getenv("FAULT_CONTROLS");
    int descriptor = path ? open(path, O_RDWR) : -1;
    void *controls = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (controls == MAP_FAILED) {
        perror("FAULT_CONTROLS");
        abort();
    }
    close(descriptor);
    return controls;
}
