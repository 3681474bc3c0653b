/* Lists and queues of jobs. */
#include "engine/queue.h"

#include <string.h>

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
    queue->lock = BRIEF_LOCK;
    pthread_cond_init(&queue->changed, NULL);
    pthread_cond_init(&queue->round_ended, NULL);
}

void queue_destroy(struct queue *queue)
{
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
    pthread_cond_destroy(&queue->round_ended);
}

void queue_push(struct queue *queue, struct job *job)
{
    pthread_mutex_lock(&queue->lock);
    job_list_append(&queue->jobs, job);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

size_t queue_length(struct queue *queue)
{
    size_t length = 0;
    pthread_mutex_lock(&queue->lock);
    for (const struct job *job = queue->jobs.first; job; job = job->next) length++;
    pthread_mutex_unlock(&queue->lock);
    return length;
}

struct job *queue_try_take(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct job *job = job_list_pop(&queue->jobs);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

struct job_list queue_sift(struct queue *queue, bool (*keeps)(void *context, struct job *job), void *context)
{
    struct job_list kept = {0}, refused = {0};
    pthread_mutex_lock(&queue->lock);
    for (struct job *job; (job = job_list_pop(&queue->jobs));)
        job_list_append(keeps(context, job) ? &kept : &refused, job);
    queue->jobs = kept;
    pthread_mutex_unlock(&queue->lock);
    return refused;
}

/* With the lock held. */
static void await_job(struct queue *queue)
{
    while (!queue->jobs.first && !queue->closed) pthread_cond_wait(&queue->changed, &queue->lock);
}

struct job *queue_take(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    await_job(queue);
    struct job *job = job_list_pop(&queue->jobs);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

program_id queue_missing_program(struct queue *queue, bool waits)
{
    pthread_mutex_lock(&queue->lock);
    if (waits) await_job(queue);
    program_id program = queue->jobs.first ? queue->jobs.first->missing_program : NO_PROGRAM;
    pthread_mutex_unlock(&queue->lock);
    return program;
}

bool queue_has_earlier_write(struct queue *queue, const struct job *write, program_id *missing)
{
    pthread_mutex_lock(&queue->lock);
    const struct job *job = queue->jobs.first;
    while (job && !(job->kind == JOB_WRITE && job->submitted_ms < write->submitted_ms && !strcmp(job->set, write->set)))
        job = job->next;
    if (job && missing) *missing = job->missing_program;
    pthread_mutex_unlock(&queue->lock);
    return job != NULL;
}

struct job_list queue_take_all(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->rounds_ended = queue->rounds_begun;
    pthread_cond_broadcast(&queue->round_ended);
    await_job(queue);
    struct job_list jobs = queue->jobs;
    queue->jobs.first = NULL;
    queue->rounds_begun += jobs.first != NULL;
    pthread_mutex_unlock(&queue->lock);
    return jobs;
}

void queue_await_round(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t round = queue->rounds_begun + (queue->jobs.first != NULL);
    while (queue->rounds_ended < round) pthread_cond_wait(&queue->round_ended, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
}
