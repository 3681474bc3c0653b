/* A queue of requests, and the threads that take from it. */
#include "http/request.h"

#include <pthread.h>
#include <stdlib.h>

struct side_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct request *first, *last;
    bool stopping;
    size_t thread_count;
    pthread_t threads[];
};

/* NULL once the pool is stopping and empty. */
static struct request *take(struct side_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->first && !pool->stopping) pthread_cond_wait(&pool->changed, &pool->lock);
    struct request *request = pool->first;
    if (request) pool->first = request->next;
    pthread_mutex_unlock(&pool->lock);
    return request;
}

static void *work(void *pool)
{
    pthread_setname_np(pthread_self(), "http-side");
    for (struct request *request; (request = take(pool));) request->side_step(request);
    return NULL;
}

struct side_pool *side_pool_start(size_t thread_count)
{
    struct side_pool *pool = calloc(1, sizeof *pool + thread_count * sizeof *pool->threads);
    if (!pool) return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    for (; pool->thread_count < thread_count; pool->thread_count++) {
        if (pthread_create(&pool->threads[pool->thread_count], NULL, work, pool) == 0) continue;
        side_pool_stop(pool);
        return NULL;
    }
    return pool;
}

void side_pool_run(struct side_pool *pool, struct request *request, void (*step)(struct request *request))
{
    request->side_step = step;
    request->next = NULL;
    pthread_mutex_lock(&pool->lock);
    *(pool->first ? &pool->last->next : &pool->first) = request;
    pool->last = request;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

void side_pool_stop(struct side_pool *pool)
{
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    for (size_t i = 0; i < pool->thread_count; i++) pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
