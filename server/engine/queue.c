/* Lists and queues of jobs. */
#include "engine/queue.h"

void job_list_append(struct job_list *list, struct job *job)
{
    job->next = NULL;
    *(list->first ? &list->last->next : &list->first) = job;
    list->last = job;
}

struct job *job_list_pop(struct job_list *list)
{
    struct job *job = list->first;
    if (job) list->first = job->next;
    return job;
}

void queue_init(struct queue *queue)
{
    *queue = (struct queue){0};
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
}

void queue_destroy(struct queue *queue)
{
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
}

void queue_push(struct queue *queue, struct job *job)
{
    pthread_mutex_lock(&queue->lock);
    job_list_append(&queue->jobs, job);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

bool queue_is_empty(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool empty = !queue->jobs.first;
    pthread_mutex_unlock(&queue->lock);
    return empty;
}

static void lock_when_ready(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->jobs.first && !queue->closed) pthread_cond_wait(&queue->changed, &queue->lock);
}

struct job *queue_take(struct queue *queue)
{
    lock_when_ready(queue);
    struct job *job = job_list_pop(&queue->jobs);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

static struct job_list take_and_unlock(struct queue *queue)
{
    struct job_list jobs = queue->jobs;
    queue->jobs.first = NULL;
    pthread_mutex_unlock(&queue->lock);
    return jobs;
}

struct job_list queue_take_waiting(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    return take_and_unlock(queue);
}

struct job_list queue_take_all(struct queue *queue)
{
    lock_when_ready(queue);
    return take_and_unlock(queue);
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
}
