/* Simulated streams and events. A stream is a thread that dawdles, so a missing wait shows. */
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "backend/sim/parts.h"
#include "base/clock.h"
#include "base/status.h"
#include "base/thread.h"

enum {
    QUEUE_DEPTH = 4096, /* like a driver, a full stream blocks the next call */
    DAWDLE_ONE_IN = 16,
    DAWDLE_NS = 30000,
    PEER_POLL_NS = 20000
};

/* One recording of an event, shared by the event, its stream and the streams that wait for it. */
typedef struct moment {
    atomic_int references;
    _Atomic int64_t reached_ns; /* 0 until the stream gets there */
} moment;

struct device_event {
    pthread_mutex_t lock; /* guards `latest` */
    moment *latest;
};

typedef struct step {
    moment *reach, *await;
    sim_step_fn run;
    void (*function)(void *arguments);
    struct step *prev, *next;
    max_align_t arguments[];
} step;

struct device_stream {
    sim_card *card;
    pthread_t thread;
    unsigned seed;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    step *steps; /* the first is running */
    int depth;
    _Atomic int64_t steps_run; /* may be read without the lock */
    bool ending;
};

static void moment_drop(moment *self) {
    if (self && --self->references == 0) free(self);
}

static moment *event_moment(device_event *event) {
    pthread_mutex_lock(&event->lock);
    moment *latest = event->latest;
    if (latest) latest->references++;
    pthread_mutex_unlock(&event->lock);
    return latest;
}

static void run_step(device_stream *stream, step *next) {
    if (next->reach) {
        next->reach->reached_ns = clock_ns();
    } else if (next->await) {
        while (!next->await->reached_ns) sleep_ns(PEER_POLL_NS);
    } else {
        sim_card *card = stream->card;
        if (rand_r(&stream->seed) % DAWDLE_ONE_IN == 0) sleep_ns(DAWDLE_NS);
        if (next->function && !card->lost) next->function(next->arguments);
        card->running_steps++;
        if (next->run && !card->lost && next->run(next->arguments) != BERTH_OK) card->lost = true;
        card->running_steps--;
    }
    moment_drop(next->reach ? next->reach : next->await);
}

static void *run_stream(void *argument) {
    device_stream *stream = argument;
    pthread_mutex_lock(&stream->lock);
    while (stream->steps || !stream->ending) {
        step *next = stream->steps;
        if (!next) {
            pthread_cond_wait(&stream->changed, &stream->lock);
            continue;
        }
        pthread_mutex_unlock(&stream->lock);
        run_step(stream, next);
        pthread_mutex_lock(&stream->lock);
        DL_DELETE(stream->steps, next);
        free(next);
        stream->steps_run++;
        if (stream->depth-- >= QUEUE_DEPTH) pthread_cond_broadcast(&stream->changed);
    }
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

static berth_status push(device_stream *stream, const step *head, const void *arguments,
                         size_t bytes) {
    step *queued = malloc(sizeof *queued + bytes);
    if (!queued) return fail_host_memory("a simulated stream");
    *queued = *head;
    if (bytes) memcpy(queued->arguments, arguments, bytes);
    pthread_mutex_lock(&stream->lock);
    while (stream->depth >= QUEUE_DEPTH) pthread_cond_wait(&stream->changed, &stream->lock);
    DL_APPEND(stream->steps, queued);
    if (stream->depth++ == 0) pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return BERTH_OK;
}

berth_status sim_enqueue(device_stream *stream, sim_step_fn run, const void *arguments,
                         size_t argument_bytes) {
    return push(stream, &(step){.run = run}, arguments, argument_bytes);
}

berth_status sim_enqueue_function(device_stream *stream, void (*function)(void *arguments),
                                  const void *arguments, size_t argument_bytes) {
    return push(stream, &(step){.function = function}, arguments, argument_bytes);
}

static void stream_free(device_stream *stream) {
    pthread_mutex_destroy(&stream->lock);
    pthread_cond_destroy(&stream->changed);
    free(stream);
}

berth_status sim_stream_create(device *gpu, device_stream **out) {
    device_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return fail_host_memory("a simulated stream");
    stream->card = gpu->card;
    stream->seed = ++gpu->owner->streams_made;
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->changed, NULL);
    berth_status status = thread_start(&stream->thread, "berth-sim", run_stream, stream);
    if (status == BERTH_OK)
        *out = stream;
    else
        stream_free(stream);
    return status;
}

void sim_stream_destroy(device *gpu, device_stream *stream) {
    (void)gpu;
    pthread_mutex_lock(&stream->lock);
    stream->ending = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    pthread_join(stream->thread, NULL);
    stream_free(stream);
}

berth_status sim_stream_wait(device *gpu, device_stream *stream, device_event *event) {
    TRY(sim_check_alive(gpu));
    moment *latest = event_moment(event);
    if (!latest) return BERTH_OK;
    berth_status status = push(stream, &(step){.await = latest}, NULL, 0);
    if (status != BERTH_OK) moment_drop(latest);
    return status;
}

berth_status sim_stream_finish(device *gpu, device_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    int64_t queued = stream->steps_run + stream->depth;
    pthread_mutex_unlock(&stream->lock);
    while (stream->steps_run < queued) sleep_ns(PEER_POLL_NS);
    return sim_check_alive(gpu);
}

berth_status sim_event_create(device *gpu, bool timed, device_event **out) {
    (void)gpu, (void)timed;
    device_event *event = calloc(1, sizeof *event);
    if (!event) return fail_host_memory("a simulated event");
    pthread_mutex_init(&event->lock, NULL);
    *out = event;
    return BERTH_OK;
}

void sim_event_destroy(device *gpu, device_event *event) {
    (void)gpu;
    moment_drop(event->latest);
    pthread_mutex_destroy(&event->lock);
    free(event);
}

berth_status sim_event_record(device *gpu, device_event *event, device_stream *stream) {
    TRY(sim_check_alive(gpu));
    moment *fresh = calloc(1, sizeof *fresh);
    if (!fresh) return fail_host_memory("a simulated event");
    fresh->references = 2;
    berth_status status = push(stream, &(step){.reach = fresh}, NULL, 0);
    if (status != BERTH_OK) {
        free(fresh);
        return status;
    }
    pthread_mutex_lock(&event->lock);
    moment *replaced = event->latest;
    event->latest = fresh;
    pthread_mutex_unlock(&event->lock);
    moment_drop(replaced);
    return BERTH_OK;
}

static int64_t reached_ns(device_event *event) {
    pthread_mutex_lock(&event->lock);
    int64_t time_ns = event->latest ? event->latest->reached_ns : 1;
    pthread_mutex_unlock(&event->lock);
    return time_ns;
}

berth_status sim_event_query(device *gpu, device_event *event, bool *happened) {
    *happened = reached_ns(event) != 0;
    return sim_check_alive(gpu); /* checked second, since a lost card skips to its events */
}

berth_status sim_event_seconds(device *gpu, device_event *from, device_event *to, double *out) {
    *out = 1e-9 * (double)(reached_ns(to) - reached_ns(from));
    return sim_check_alive(gpu);
}
