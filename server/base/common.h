/* Small things that every module uses. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, howmany, roundup */
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define BIT(index) ((uint64_t)1 << (index))
#define FIRST_BITS(count) (BIT(count) - 1)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* For a lock that every request takes, and only briefly: waiting for it is cheaper than going to sleep. */
#define BRIEF_LOCK ((pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP)

/* Those that the calling thread may run on. */
static inline size_t core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

/* A condition whose deadlines are on the clock of now_ms. pthread_cond_clockwait is newer than glibc 2.28. */
static inline void monotonic_cond_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

/* Milliseconds on a clock that never steps back. */
static inline double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}
