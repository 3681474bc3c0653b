/* A first-in, first-out queue of jobs for one worker. Any thread may push. */
#pragma once

#include "device/runtime/programs.h"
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
    uint64_t rounds_begun, rounds_ended; /* A round runs from one queue_take_all to the next. */
    pthread_cond_t round_ended;
};

void queue_init(struct queue *queue);
void queue_destroy(struct queue *queue);
void queue_push(struct queue *queue, struct job *job);
size_t queue_length(struct queue *queue);

/* The first job, or NULL. */
struct job *queue_try_take(struct queue *queue);

/* Takes out the jobs that `keeps` refuses. It runs with the queue locked. */
struct job_list queue_sift(struct queue *queue, bool (*keeps)(void *context, struct job *job), void *context);

/* These wait for a job, and come back with none only once the queue is closed and empty. */
struct job *queue_take(struct queue *queue);
struct job_list queue_take_all(struct queue *queue);

/* The program that the first job lacks, or NO_PROGRAM if there is no job. That stays in the queue. If it `waits`, it
 * does so as queue_take does. */
program_id queue_missing_program(struct queue *queue, bool waits);

/* Whether a write to the same set that came before this one is in the queue. If so, and unless that is NULL, `missing`
 * gets the program that it waits or last waited for. */
bool queue_has_earlier_write(struct queue *queue, const struct job *write, program_id *missing);

/* Waits until a worker that takes all jobs at once is through with those that it has, or that wait for it, now. */
void queue_await_round(struct queue *queue);

void queue_close(struct queue *queue);
