/* Lanes, and the fences that order work between them.
 *
 * A lane counts ticks: marking it records an event and ends a tick. So any point in its stream is a
 * number, which costs nothing to keep and nothing to wait for once it is known to have passed. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "backend/device.h"
#include "base/config.h"

enum { LANE_EVENTS = 1024 }; /* about as many launches as a CUDA stream holds */

typedef struct context context;

typedef struct lane {
    context *context;
    int index;
    device_stream *stream;
    device_stream *upload_stream; /* so that an upload overlaps with the lane's kernels */
    device_event *upload_event;
    device_lane *handles;
    pthread_mutex_t mark_lock;                 /* held to raise `issued` or `recorded` */
    _Atomic uint64_t issued, recorded, passed; /* the last issued tick may not have its event yet */
    int promises;                              /* of that tick */
    device_event *events[LANE_EVENTS]; /* tick t has events[t % LANE_EVENTS], made on first use */
                                       /* These belong to the lane's holder. */
    uint64_t launches[KERNEL_COUNT];
    uint64_t follows[MAX_LANES]; /* the tick of each lane that `stream` already waits for */
} lane;

/* A point in a lane's stream. All zeros is a fence that has passed. */
typedef struct fence {
    lane *lane;
    uint64_t tick;
} fence;

berth_status lane_open(lane *self, context *owner, int index);
void lane_close(lane *self);

berth_status lane_launch(lane *self, const kernel_call *call);

/* A fence after all the work queued so far. If no event can be had, it waits for that work. */
fence lane_mark(lane *self);

/* The same for work that ends almost at once. An event costs half as much as a launch, so a run of
 * such work shares one, which is recorded when somebody needs it. */
fence lane_promise(lane *self);

/* Records the promised event now, so that it does not come after longer work. */
void lane_keep_promise(lane *self);

/* Holds back one of the lane's streams until a fence of the same context has passed. */
berth_status lane_follow(lane *self, device_stream *stream, fence earlier);

/* The same for a tick of each lane. */
berth_status lane_follow_all(lane *self, device_stream *stream, const uint64_t ticks[MAX_LANES]);

/* Asks no device, so it may say false of a fence that has passed. */
static inline bool fence_known_passed(fence f) { return !f.lane || f.lane->passed >= f.tick; }

bool fence_poll(fence f);

/* Whether marking the lane `ticks` more times would wait for earlier work. */
bool lane_is_full(lane *self, uint64_t ticks);

/* Waits for a stream without an event. If even that fails, nothing can be known of the context's
 * memory any more, and it is retired. */
berth_status stream_finish(context *owner, device_stream *stream);

/* Records an event whose last recording has happened, or was on the same stream. Failing that it
 * finishes the stream, so that either way a wait for the event covers the work queued so far. */
berth_status stream_mark(context *owner, device_stream *stream, device_event *event);

/* Spin briefly, then sleep. They fail if the context is lost. */
berth_status fence_wait(fence f, int64_t deadline_ns);
berth_status event_wait(context *owner, device_event *event, int64_t deadline_ns);

/* Waits for a tick of each lane. */
berth_status lanes_wait(context *owner, const uint64_t ticks[MAX_LANES]);

/* fence_wait for the engine's own calls, which its interrupt check may end. */
berth_status fence_wait_interruptible(fence f, int64_t deadline_ns);

/* A lane that has no work queued, or else the next in turn. */
int context_idle_lane(context *self);
