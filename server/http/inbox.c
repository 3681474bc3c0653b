/* How other threads hand connections and requests to a loop. */
#include "http/loop.h"
#include "http/request.h"

#include <sys/eventfd.h>

/* Signals under the lock, because the loop may end and close its alarm as soon as it has read the inbox. */
static void wake_and_unlock(struct loop *loop)
{
    if (loop->asleep) eventfd_write(loop->alarm, 1);
    loop->asleep = false;
    pthread_mutex_unlock(&loop->lock);
}

void loop_adopt(struct loop *loop, struct connection *connection)
{
    loop->connection_count++;
    ++*connection_tally(loop, connection);
    pthread_mutex_lock(&loop->lock);
    LIST_INSERT_HEAD(&loop->inbox.connections, connection, link);
    wake_and_unlock(loop);
}

void loop_return(struct request *request)
{
    struct loop *loop = request->loop;
    pthread_mutex_lock(&loop->lock);
    request->next = loop->inbox.requests;
    loop->inbox.requests = request;
    wake_and_unlock(loop);
}

void loop_drain(struct loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    loop->inbox.draining = true;
    wake_and_unlock(loop);
}
