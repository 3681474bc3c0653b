/* Threads for the steps of a request that would stall the other connections of its loop. */
#pragma once

#include <stddef.h>

struct request;
struct side_pool;

/* NULL if a thread cannot start. */
struct side_pool *side_pool_start(size_t thread_count);

/* The request is the step's until that hands it on. */
void side_pool_run(struct side_pool *pool, struct request *request, void (*step)(struct request *request));

/* Finishes the steps that wait. Accepts NULL. */
void side_pool_stop(struct side_pool *pool);
