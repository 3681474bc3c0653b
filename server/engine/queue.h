/* A first-in, first-out queue of jobs for one worker. Any thread may push. */
#pragma once

#include "engine/engine.h"

#include <pthread.h>

/* Jobs linked by `next`. Starts zeroed. */
struct job_list {
    struct job *first, *last;
};

void job_list_append(struct job_list *list, struct job *job);

/* NULL if it is empty. */
struct job *job_list_pop(struct job_list *list);

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct job_list jobs;
    bool closed;
};

void queue_init(struct queue *queue);
void queue_destroy(struct queue *queue);
void queue_push(struct queue *queue, struct job *job);
bool queue_is_empty(struct queue *queue);

/* Those that are there now. */
struct job_list queue_take_waiting(struct queue *queue);

/* These wait for a job, and come back with none only once the queue is closed and empty. */
struct job *queue_take(struct queue *queue);
struct job_list queue_take_all(struct queue *queue);

void queue_close(struct queue *queue);
