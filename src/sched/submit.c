/* A task's way in and out: checking its flags, queueing or running it at once, and finishing it. */
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "sched/backlog.h"
#include "sched/execute.h"
#include "sched/explain.h"
#include "sched/flight.h"
#include "sched/layout.h"
#include "sched/place.h"
#include "sched/scheduler.h"
#include "sched/wait.h"

#define INLINE_SECONDS 150e-6 /* a few times the cost of a trip to a worker and back */
enum { MAX_SPARE_TASKS = 1024 };

/* Narrows where the task may go, and starts the GPUs if it needs to know of them now. */
static berth_status restrict_places(scheduler *self, task *given) {
    const berth_config *config = self->config;
    const char *name = given->name;
    berth_flags flags = given->flags;
    place_set forced = HOST_BIT | ALL_CONTEXTS, contexts = ALL_CONTEXTS;
    if (flags)
        TRY(check_flags(name, flags, BERTH_FORCE_GPU | BERTH_FORCE_CPU | BERTH_EXPLAIN | FLAG_ON,
                        &contexts));
    if (flags & ~BERTH_EXPLAIN) {
        forced = flags & BERTH_FORCE_CPU ? HOST_BIT : contexts;
        given->restriction = REASON_FORCED_BY_FLAG;
        if (!(given->allowed & forced))
            return fail(BERTH_ERR_ARGUMENT, "%s: it has no function for where it is forced", name);
    } else if (given->allowed != forced) {
        given->restriction = REASON_ONLY_FUNCTION;
    } else if (config->force != FORCE_NONE) {
        forced = config->force == FORCE_CPU ? HOST_BIT : ALL_CONTEXTS;
        given->restriction = REASON_FORCED_BY_OPTION;
    }
    given->allowed &= forced;

    bool needs_gpu = !(given->allowed & HOST_BIT);
    bool needs_facts =
        given->allowed != HOST_BIT && (config->policy == POLICY_BUDGET || config->deterministic);
    if (needs_gpu || needs_facts || flags & BERTH_EXPLAIN) pool_start(self->pool);
    if (!needs_gpu || self->pool->alive & given->allowed) return BERTH_OK;
    berth_status status = pool_explain_absence(self->pool, given->allowed);
    return fail(status, "%s: %s", name, berth_last_error());
}

/* Finds how small the task can be cut, if it is large enough for that to matter. */
static berth_status check_size(scheduler *self, task *given) {
    berth_pool *pool = self->pool;
    place_set contexts = pool->started ? pool->alive & given->allowed : 0;
    given->least_bytes = given->operation->cut_axes ? 0 : given->estimate_bytes;
    if (!contexts || given->estimate_bytes <= pool->initial_budget / 2) return BERTH_OK;
    given->least_bytes =
        layout_least_bytes(given, context_sizer(pool->contexts[first_place(contexts)]));
    uint64_t most_bytes = 0;
    FOR_EACH_PLACE(index, contexts) {
        most_bytes = size_max(most_bytes, pool->contexts[index]->info.available_bytes);
    }
    if (given->allowed & HOST_BIT || given->least_bytes <= most_bytes) return BERTH_OK;
    return fail(BERTH_ERR_NO_MEMORY,
                "%s: it is forced to a GPU, where it needs %s and cannot be split any further; "
                "%s are available",
                given->name, size_text(given->least_bytes).text, size_text(most_bytes).text);
}

static bool would_be_ready(const task *given) {
    for (int i = 0; i < given->claim_count; i++)
        if (!claim_would_be_granted(&given->claims[i])) return false;
    return true;
}

static void enlist(scheduler *self, task *given) {
    given->sequence = ++self->last_sequence;
    DL_APPEND(self->pending, given);
    self->pending_count++;
    if (given->outcome) given->outcome->task = given;
    for (int i = 0; i < given->claim_count; i++) claim_join(&given->claims[i], &given->party);
}

static bool runs_inline(const task *placed) {
    const decision *made = &placed->decision;
    if (!made->reason || placed->operation->foreign) return false;
    if (made->place == HOST)
        return !made->transfer_seconds && made->compute_seconds <= INLINE_SECONDS;
    return !placed->operation->waits && made->transfer_seconds <= INLINE_SECONDS;
}

static task *take_spare(scheduler *self) {
    task *spare = self->spare_tasks;
    if (!spare) return malloc(sizeof *spare);
    self->spare_tasks = spare->next;
    self->spare_count--;
    return spare;
}

void scheduler_recycle(scheduler *self, task *spent) {
    if (self->spare_count == MAX_SPARE_TASKS) {
        free(spent);
        return;
    }
    spent->next = self->spare_tasks;
    self->spare_tasks = spent;
    self->spare_count++;
}

/* A task that cannot be placed goes to the CPU's crew, where trying again reports the error. */
static void place_or_defer(scheduler *self, task *ready) {
    if (!ready->decision.reason && place_task(self, ready) != BERTH_OK)
        ready->decision.place = HOST;
}

void scheduler_dispatch(scheduler *self, task *ready) {
    place_or_defer(self, ready);
    crews_push(self, ready);
}

static berth_status queue(scheduler *self, task *given, bool ready) {
    task *kept = take_spare(self);
    berth_status status = kept ? crews_ensure_one(self) : fail_host_memory("a task");
    if (status != BERTH_OK) {
        place_unbook(self, given);
        free(kept);
        return status;
    }
    task_copy(kept, given);
    enlist(self, kept);
    if (!ready) return BERTH_OK;
    if (runs_inline(kept) && execute_without_waiting(self, kept, &status))
        scheduler_finish_and_keep(self, kept, status);
    else
        crews_push(self, kept);
    return BERTH_OK;
}

static berth_status accept(scheduler *self, task *given) {
    bool ready = would_be_ready(given);
    /* Placing in call order is what keeps the choices free of timing. */
    if (ready || self->config->deterministic) place_or_defer(self, given);
    if (!ready || given->decision.place != HOST || !runs_inline(given))
        return queue(self, given, ready);
    enlist(self, given);
    scheduler_finish(self, given, execute(self, given));
    return BERTH_OK;
}

static berth_status await_outcome(scheduler *self, outcome *awaited) {
    berth_status status =
        scheduler_wait(self, &(goal){.kind = AWAIT_OUTCOME, .outcome = awaited}, NO_DEADLINE);
    if (awaited->task) awaited->task->outcome = NULL;
    if (status != BERTH_OK || awaited->status == BERTH_OK) return status;
    return fail(awaited->status, "%s", awaited->message);
}

berth_status scheduler_submit(scheduler *self, task *given) {
    TRY(restrict_places(self, given));
    task_prepare(given);
    TRY(check_size(self, given));
    if (given->flags & BERTH_EXPLAIN) return explain_task(self, given);

    scheduler_lock(self);
    berth_status status = backlog_wait_for_room(self);
    if (status == BERTH_OK) status = accept(self, given);
    if (status == BERTH_OK && given->outcome) status = await_outcome(self, given->outcome);
    scheduler_unlock(self);
    return status;
}

berth_status scheduler_submit_nothing(scheduler *self, const char *name, berth_flags flags) {
    const operation nothing = {.name = name};
    task empty;
    task_begin(&empty, &nothing, flags, 0, 0, 0);
    TRY(restrict_places(self, &empty));
    empty.work = (estimate){.family = name, .dtype = BERTH_F64, .launches = 1};
    return flags & BERTH_EXPLAIN ? explain_task(self, &empty) : BERTH_OK;
}

static void count_ending(counters *all, const task *ended, berth_status status) {
    counter kind = status != BERTH_OK              ? OPS_FAILED
                   : ended->decision.place == HOST ? OPS_CPU
                                                   : OPS_GPU;
    counter_step(all, kind);
    if (kind == OPS_GPU && ended->was_split) counter_step(all, OPS_SPLIT);
    if (kind == OPS_GPU && ended->was_shared) counter_step(all, OPS_SHARED);
}

static void publish(scheduler *self, task *ended, berth_status status) {
    for (claim *used = ended->claims; used < ended->claims + ended->claim_count; used++) {
        body *subject = used->body;
        if (used->writes) {
            if (!used->needs_old) body_clear_failure(subject);
            body_note_result(subject, &ended->decision, status);
        }
        used->version = subject->version;
    }
    if (!ended->uncounted) count_ending(&self->pool->counters, ended, status);
    outcome *awaited = ended->outcome;
    if (!awaited) return;
    *awaited = (outcome){.status = status, .report = ended->report};
    if (status != BERTH_OK)
        snprintf(awaited->message, sizeof awaited->message, "%s", berth_last_error());
}

/* The task stays pending until its bodies are dropped, so that a wait also covers their `done`. */
static void withdraw(scheduler *self, task *ended) {
    for (int i = 0; i < ended->claim_count; i++) claim_leave(&ended->claims[i]);
    scheduler_wake(self);
    for (int i = 0; i < ended->claim_count; i++) body_drop(ended->claims[i].body);
    DL_DELETE(self->pending, ended);
    self->pending_count--;
}

void scheduler_finish(scheduler *self, task *ended, berth_status status) {
    place_unbook(self, ended);
    publish(self, ended, status);
    withdraw(self, ended);
    scheduler_wake(self);
}

void scheduler_finish_and_keep(scheduler *self, task *ended, berth_status status) {
    if (status != BERTH_OK || !ended->launched.lane) {
        scheduler_finish(self, ended, status);
        scheduler_recycle(self, ended);
        return;
    }
    place_unbook(self, ended);
    publish(self, ended, status);
    flight_prepare(self, ended);
    withdraw(self, ended);
    flight_begin(self, ended);
}
