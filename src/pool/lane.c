#include "pool/lane.h"

#include <sched.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/sizes.h"
#include "base/spin.h"
#include "base/status.h"
#include "pool/pool.h"

enum {
    SLEEP_SHARE = 64, /* after spinning, each sleep is this part of the time already waited */
    MAX_SLEEP_NS = 1000000,
    MAX_PROMISES = 15,
    MAX_FAILED_QUERIES = 2000 /* in a row; a single wait makes that many in about a second */
};

berth_status lane_open(lane *self, context *owner, int index) {
    const device_table *table = owner->table;
    self->context = owner;
    self->index = index;
    pthread_mutex_init(&self->mark_lock, NULL);
    TRY(table->stream_create(owner->gpu, &self->stream));
    TRY(table->stream_create(owner->gpu, &self->upload_stream));
    TRY(table->event_create(owner->gpu, false, &self->upload_event));
    return table->lane_create(owner->gpu, self->stream, &self->handles);
}

void lane_close(lane *self) {
    if (!self->context) return;
    const device_table *table = self->context->table;
    device *gpu = self->context->gpu;
    pthread_mutex_destroy(&self->mark_lock);
    if (self->handles) table->lane_destroy(self->handles);
    if (self->upload_stream) table->stream_destroy(gpu, self->upload_stream);
    if (self->stream) table->stream_destroy(gpu, self->stream);
    if (self->upload_event) table->event_destroy(gpu, self->upload_event);
    for (int i = 0; i < LANE_EVENTS; i++)
        if (self->events[i]) table->event_destroy(gpu, self->events[i]);
}

berth_status lane_launch(lane *self, const kernel_call *call) {
    context *owner = self->context;
    TRY(device_call_begin(owner));
    berth_status status = owner->table->kernels.launch(self->handles, call);
    /* The libraries set their parts up on first use, so mostly in the early launches of a kind. */
    uint64_t count = ++self->launches[call->kind];
    if (!(count & (count - 1)) && owner->pool->after_loading) owner->pool->after_loading();
    if (status == BERTH_OK) compiler_notice(owner);
    return device_call_end(owner, status);
}

berth_status stream_finish(context *owner, device_stream *stream) {
    if (CALL_DEVICE(owner, stream_finish, stream) == BERTH_OK) return BERTH_OK;
    context_retire(owner);
    return BERTH_ERR_DEVICE;
}

berth_status stream_mark(context *owner, device_stream *stream, device_event *event) {
    if (CALL_DEVICE(owner, event_record, event, stream) == BERTH_OK) return BERTH_OK;
    return stream_finish(owner, stream);
}

/* Fails only if the context is lost, which whoever waits for the tick is told. */
static berth_status record_tick(lane *self, uint64_t tick) {
    context *owner = self->context;
    device_event **event = &self->events[tick % LANE_EVENTS];
    if (tick > self->passed + LANE_EVENTS) /* the event is still in use */
        TRY(fence_wait((fence){self, tick - LANE_EVENTS / 2}, NO_DEADLINE));
    if (*event || CALL_DEVICE(owner, event_create, false, event) == BERTH_OK)
        return stream_mark(owner, self->stream, *event);
    /* With no event to keep, let the tick pass now, and nobody will need one. */
    TRY(stream_finish(owner, self->stream));
    atomic_raise(&self->passed, tick);
    return BERTH_OK;
}

/* Needs the mark lock. */
static void record_issued(lane *self) {
    uint64_t tick = self->issued;
    if (self->recorded == tick) return;
    record_tick(self, tick);
    atomic_store_explicit(&self->recorded, tick, memory_order_release);
    self->promises = 0;
}

static fence issue(lane *self, int most_promises) {
    pthread_mutex_lock(&self->mark_lock);
    fence made = {self, self->recorded + 1};
    atomic_store_explicit(&self->issued, made.tick, memory_order_release);
    if (self->promises++ >= most_promises) record_issued(self);
    pthread_mutex_unlock(&self->mark_lock);
    return made;
}

fence lane_mark(lane *self) { return issue(self, 0); }
fence lane_promise(lane *self) {
    fence made = issue(self, MAX_PROMISES);
    /* Nobody may be waiting, and the few tasks that are known to be in flight stay in the cache. */
    if (made.tick == self->recorded && !fence_poll((fence){self, made.tick - 1}))
        fence_poll((fence){self, (made.tick + self->passed) / 2});
    return made;
}

void lane_keep_promise(lane *self) {
    if (self->recorded == self->issued) return;
    pthread_mutex_lock(&self->mark_lock);
    record_issued(self);
    pthread_mutex_unlock(&self->mark_lock);
}

static device_event *fence_event(fence f) {
    if (f.tick > f.lane->recorded) lane_keep_promise(f.lane);
    return f.lane->events[f.tick % LANE_EVENTS];
}

berth_status lane_follow(lane *self, device_stream *stream, fence earlier) {
    if (fence_known_passed(earlier)) return BERTH_OK;
    uint64_t *followed = stream == self->stream ? &self->follows[earlier.lane->index] : NULL;
    if (followed && (earlier.lane == self || *followed >= earlier.tick)) return BERTH_OK;
    if (followed) lane_keep_promise(self); /* what is promised does not depend on `earlier` */
    device_event *event = fence_event(earlier);
    if (!fence_known_passed(earlier) &&
        CALL_DEVICE(self->context, stream_wait, stream, event) != BERTH_OK)
        TRY(fence_wait(earlier, NO_DEADLINE)); /* the host waits in the stream's place */
    if (followed) *followed = earlier.tick;
    return BERTH_OK;
}

berth_status lane_follow_all(lane *self, device_stream *stream, const uint64_t ticks[MAX_LANES]) {
    context *owner = self->context;
    for (int i = 0; i < owner->lane_count; i++)
        if (ticks[i]) TRY(lane_follow(self, stream, (fence){&owner->lanes[i], ticks[i]}));
    return BERTH_OK;
}

bool fence_poll(fence f) { return fence_wait(f, 0) == BERTH_OK; }

bool lane_is_full(lane *self, uint64_t ticks) {
    uint64_t issued = self->issued;
    return issued + ticks > self->passed + LANE_EVENTS &&
           !fence_poll((fence){self, issued - LANE_EVENTS / 2});
}

/* A query that fails tells nothing of the work, so it counts as "not yet". But a device that keeps
 * failing them is as good as lost. */
static berth_status query(context *owner, device_event *event, bool *happened) {
    if (CALL_DEVICE(owner, event_query, event, happened) == BERTH_OK) {
        if (owner->failed_queries) owner->failed_queries = 0; /* threads share its cache line */
        return BERTH_OK;
    }
    *happened = false;
    if (++owner->failed_queries == MAX_FAILED_QUERIES) context_retire(owner);
    return context_is_alive(owner) ? BERTH_OK : BERTH_ERR_DEVICE;
}

/* Gives up early if `f` is seen to pass, since its event may then be recorded anew. */
static berth_status poll_until(context *owner, device_event *event, const fence *f,
                               int64_t deadline_ns) {
    for (int64_t start_ns = 0;;) {
        bool happened = false;
        TRY(query(owner, event, &happened));
        if (happened || (f && fence_known_passed(*f))) return BERTH_OK;
        if (deadline_ns == 0) return BERTH_ERR_TIMEOUT; /* only a look, so no message */
        int64_t now_ns = clock_ns();
        if (now_ns >= deadline_ns) return fail(BERTH_ERR_TIMEOUT, "the GPU is still at work");
        if (!start_ns) start_ns = now_ns;
        if (now_ns - start_ns < SPIN_NS)
            sched_yield();
        else
            sleep_ns(min_i64((now_ns - start_ns) / SLEEP_SHARE, MAX_SLEEP_NS));
    }
}

berth_status event_wait(context *owner, device_event *event, int64_t deadline_ns) {
    return poll_until(owner, event, NULL, deadline_ns);
}

berth_status fence_wait(fence f, int64_t deadline_ns) {
    if (fence_known_passed(f)) return BERTH_OK;
    device_event *event = fence_event(f);
    if (fence_known_passed(f)) return BERTH_OK;
    TRY(poll_until(f.lane->context, event, &f, deadline_ns));
    atomic_raise(&f.lane->passed, f.tick);
    return BERTH_OK;
}

berth_status lanes_wait(context *owner, const uint64_t ticks[MAX_LANES]) {
    for (int i = 0; i < owner->lane_count; i++)
        TRY(fence_wait((fence){&owner->lanes[i], ticks[i]}, NO_DEADLINE));
    return BERTH_OK;
}

berth_status fence_wait_interruptible(fence f, int64_t deadline_ns) {
    while (!fence_known_passed(f)) {
        const berth_config *config = &f.lane->context->pool->config;
        int64_t end_ns = interrupt_deadline(config, deadline_ns);
        berth_status status = fence_wait(f, end_ns);
        if (status != BERTH_ERR_TIMEOUT || end_ns == deadline_ns) return status;
        TRY(interrupt_check(config));
    }
    return BERTH_OK;
}

int context_idle_lane(context *self) {
    for (int i = 0; i < self->lane_count; i++) {
        lane *candidate = &self->lanes[i];
        if (!self->leases[i].owner && fence_poll((fence){candidate, candidate->issued})) return i;
    }
    return (int)(self->next_lane++ % (unsigned)self->lane_count);
}
