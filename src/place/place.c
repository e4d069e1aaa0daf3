#include "place/place.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/thread.h"
#include "place/describe.h"
#include "place/feedback.h"

/* Long enough for a caller to submit a few more tasks, and spent only on work 50 times as long. */
enum { SECOND_LOOK_NS = 20000, SECOND_LOOK_SHARE = 50 };

berth_status place_restrict(placer *self, const task *given, placement *out) {
    const berth_config *config = self->config;
    const char *name = given->name;
    berth_flags flags = given->flags;
    plan_reason restriction = REASON_NONE;
    place_set forced = HOST_BIT | ALL_CONTEXTS, contexts = ALL_CONTEXTS;
    if (flags)
        TRY(check_flags(name, flags, BERTH_FORCE_GPU | BERTH_FORCE_CPU | BERTH_EXPLAIN | FLAG_ON,
                        &contexts));
    if (flags & ~BERTH_EXPLAIN) {
        forced = flags & BERTH_FORCE_CPU ? HOST_BIT : contexts;
        restriction = REASON_FORCED_BY_FLAG;
        if (!(given->allowed & forced))
            return fail(BERTH_ERR_ARGUMENT, "%s: it has no function for where it is forced", name);
    } else if (given->allowed != forced) {
        restriction = REASON_ONLY_FUNCTION;
    } else if (config->force != FORCE_NONE) {
        forced = config->force == FORCE_CPU ? HOST_BIT : ALL_CONTEXTS;
        restriction = REASON_FORCED_BY_OPTION;
    }
    place_set allowed = given->allowed & forced;
    *out = (placement){allowed, restriction, .decision.place = HOST, .timed = self->times_all,
                       .fixed_tiles = self->in_call_order || given->operation->is_hint};

    bool needs_gpu = !(allowed & HOST_BIT);
    bool needs_facts =
        allowed != HOST_BIT && (config->policy == POLICY_BUDGET || self->in_call_order);
    if (needs_gpu || needs_facts || flags & BERTH_EXPLAIN) pool_start(self->pool);
    if (!needs_gpu || self->pool->alive & allowed) return BERTH_OK;
    berth_status status = pool_explain_absence(self->pool, allowed);
    return fail(status, "%s: %s", name, berth_last_error());
}

decision place_small_work(const placer *self, int place, plan_reason restriction, uint64_t bytes) {
    bool has_gpu = self->pool->started ? self->pool->alive : self->machine.contexts;
    plan_reason reason = restriction ? restriction : has_gpu ? REASON_TOO_SMALL : REASON_NO_GPU;
    return (decision){reason, place, place_bit(place), bytes,
                      .budget_bytes = self->machine.budget_bytes};
}

/* The one place for work that is too small to weigh: the CPU, or the only one allowed, if the
 * inputs are there. Otherwise -1. Describing such work to the planner would add a third to its
 * time. */
static int obvious_place(const placer *self, const task *ready, const placement *placed) {
    const estimate *work = &ready->work;
    place_set places = placed->allowed & (self->pool->alive | HOST_BIT);
    int place = places & HOST_BIT || !places ? HOST : first_place(places);
    bool is_obvious =
        cpu_ends_within(&self->machine, TOO_SMALL_SECONDS, work->dtype, work->flops, work->bytes) &&
        (placed->restriction ? places == place_bit(place) : self->config->policy == POLICY_COST) &&
        (place == HOST || self->machine.started) && places_of_inputs(self, ready) >> place & 1;
    return is_obvious ? place : -1;
}

static void *start_gpus(void *pool) {
    pool_start(pool);
    return NULL;
}

/* Charges the inputs, and the GPUs' start, for the time that is lost by not moving. Before the GPUs
 * have started even a move that would pay is not made, so it is charged too. */
static void charge_rent(placer *self, const task *ready, placement *placed, const plan *made) {
    bool towards_host = made->rival && made->rival->place == HOST;
    bool stays = made->decision.reason != REASON_MOVE_PAYS && made->decision.reason != REASON_TRIAL;
    for (int i = 0; i < ready->claim_count && stays; i++) {
        placed->rent_seconds[i] = (float)made->rent_seconds[i];
        ready->claims[i].data->history.rent_seconds[towards_host] += placed->rent_seconds[i];
    }
    self->start_rent_seconds += made->start_rent_seconds;
    if (!self->machine.started && !self->has_starter &&
        self->start_rent_seconds >= GPU_START_SECONDS)
        self->has_starter =
            thread_start(&self->starter, "berth-start", start_gpus, self->pool) == BERTH_OK;
}

static void note_uses(const task *owner, const decision *made) {
    FOR_EACH_CLAIM(used, owner) {
        place_note_use(&used->data->history, made->place, used->writes);
        if (!used->writes && made->transfer_seconds > 0)
            used->data->history.incoming |= place_bit(made->place);
    }
}

static void book(placer *self, placement *placed) {
    int place = placed->decision.place;
    assert(!placed->booking);
    placed->booking = ++self->booked.last_number;
    self->booked.count++;
    self->booked.seconds[place] += decision_own_seconds(&placed->decision);
    if (place != HOST) self->machine.next_in_turn = place + 1;
}

void place_unbook(placer *self, const task *owner, placement *placed) {
    if (!placed->booking) return;
    placed->booking = 0;
    int place = placed->decision.place;
    double *seconds = self->booked.seconds;
    seconds[place] = fmax(seconds[place] - decision_own_seconds(&placed->decision), 0);
    if (--self->booked.count == 0) /* or rounding would leave a queue that never empties */
        memset(seconds, 0, sizeof self->booked.seconds);
    FOR_EACH_CLAIM(used, owner) used->data->history.incoming &= ~place_bit(place);
}

static berth_status plan_task(placer *self, const task *ready, placement *placed) {
    plan_request request;
    plan made;
    describe_task(self, ready, placed, &request);
    if (placed->restriction && !(placed->allowed & (self->machine.contexts | HOST_BIT)))
        return pool_explain_absence(self->pool, placed->allowed);
    TRY(plan_operation(&self->machine, &self->model, &request, &made));
    placed->decision = made.decision;
    charge_rent(self, ready, placed, &made);
    feedback_plan(self, placed, &made);
    book(self, placed);
    return BERTH_OK;
}

berth_status place_task(placer *self, const task *ready, placement *placed) {
    if (placed->decision.reason) return BERTH_OK;
    int place = obvious_place(self, ready, placed);
    if (place < 0)
        TRY(plan_task(self, ready, placed));
    else
        placed->decision =
            place_small_work(self, place, placed->restriction, ready->estimate_bytes);
    note_uses(ready, &placed->decision);
    return BERTH_OK;
}

/* Plans again, without the rent that the first plan charged. Only a move to a GPU is taken up. */
static void reconsider(placer *self, const task *ready, placement *placed) {
    plan_request request;
    plan made;
    place_unbook(self, ready, placed);
    describe_task(self, ready, placed, &request);
    for (int i = 0; i < ready->claim_count; i++) {
        double *rent_seconds = &request.operands[i].rent_seconds[TOWARDS_GPU];
        *rent_seconds = fmax(*rent_seconds - placed->rent_seconds[i], 0);
    }
    request.may_experiment = false;
    if (plan_operation(&self->machine, &self->model, &request, &made) == BERTH_OK &&
        made.decision.place != HOST) {
        placed->decision = made.decision;
        feedback_plan(self, placed, &made);
    }
    note_uses(ready, &placed->decision);
    book(self, placed);
}

/* The first use of a matrix is placed before its caller has submitted the next ones. If it is long,
 * and on the CPU only for want of a move, a moment's pause may show that the move will pay. */
static void take_second_look_unlocks(placer *self, const task *ready, placement *placed) {
    const decision *made = &placed->decision;
    if (made->reason != REASON_EARLIEST || made->place != HOST || !made->pays_rent ||
        1e9 * made->compute_seconds < SECOND_LOOK_SHARE * SECOND_LOOK_NS || self->in_call_order)
        return;
    store_unlock(self->store);
    for (int64_t end_ns = clock_ns() + SECOND_LOOK_NS; spin_before(end_ns);) continue;
    store_lock(self->store);
    bool has_more_readers = false;
    FOR_EACH_CLAIM(used, ready) has_more_readers |= used->data->claims.reading_tasks > 1;
    if (has_more_readers) reconsider(self, ready, placed);
}

berth_status place_settle_unlocks(placer *self, const task *ready, placement *placed) {
    take_second_look_unlocks(self, ready, placed);
    if (placed->decision.reason == REASON_START_PAYS) {
        place_unbook(self, ready, placed);
        store_unlock(self->store);
        pool_start(self->pool);
        store_lock(self->store);
        placed->decision.reason = REASON_NONE;
    }
    return place_task(self, ready, placed);
}

void place_note_launch(placer *self, const task *owner, const placement *placed, fence launched) {
    int64_t *busy_until_ns = &self->booked.busy_until_ns[launched.lane->context->index];
    double seconds = placed->decision.compute_seconds;
    if (seconds > 0 && !fence_known_passed(launched))
        *busy_until_ns = max_i64(*busy_until_ns, clock_ns()) + (int64_t)(1e9 * seconds);
    FOR_EACH_CLAIM(used, owner)
        if (used->writes) used->data->history.ready_ns = *busy_until_ns;
}
