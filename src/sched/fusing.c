#include "sched/fusing.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/sizes.h"
#include "fuse/fuse.h"
#include "place/place.h"
#include "sched/pending.h"
#include "sched/placing.h"

/* The bits of a call's kinship. Each of the others stands for one of the engine's latest
 * functions. */
#define AWAITS_HOLD (UINT64_C(1) << 63)
#define IS_FORCED (UINT64_C(1) << 62)
#define AWAITS_OLD_FUNCTION (UINT64_C(1) << 61) /* one that has no bit of its own */
enum { FUNCTION_BITS = 61 };

/* The smallest boxes of a pass with every operand it can have take less than this. */
#define LEAST_ROOM_BYTES (16 * KIB)

enum { SEAM_SEARCH_CALLS = 48 };

struct fusing {
    fusion fusion;
    pending_task *calls[MAX_BATCH], *tasks[MAX_BATCH]; /* before, and after */
};

static data_fusing *marks_on(const scheduler *self, matrix_data *data) {
    if (data->fusing.visit != self->last_visit)
        data->fusing = (data_fusing){self->last_visit, .matrix = -1};
    return &data->fusing;
}

static uint64_t awaited_through_claims(const scheduler *self, const task *given) {
    uint64_t awaited = 0;
    FOR_EACH_CLAIM(used, given) {
        const data_fusing *marks = marks_on(self, used->data);
        if (!used->granted) awaited |= used->writes ? marks->write_awaits : marks->read_awaits;
    }
    return awaited;
}

/* A reader does not wait for other readers. Were it said to, it would pass for the kin of a call
 * that does wait. */
static void pass_on_awaited(const scheduler *self, const task *given, uint64_t awaited) {
    FOR_EACH_CLAIM(used, given) {
        data_fusing *marks = marks_on(self, used->data);
        marks->write_awaits |= awaited;
        if (used->writes) marks->read_awaits |= awaited;
    }
}

/* A function's own bit also stands for the older functions that it waits for. */
static uint64_t with_function(uint64_t awaited, unsigned later_functions) {
    if (later_functions >= FUNCTION_BITS) return awaited | AWAITS_OLD_FUNCTION;
    return (awaited & ~AWAITS_OLD_FUNCTION) | UINT64_C(1) << later_functions;
}

/* Where a call is bound to run, whatever is planned for its batch. */
static place_set bound_places(const scheduler *self, const execution *call) {
    const placement *placed = &call->placement;
    const berth_pool *pool = self->store.pool;
    if (self->placer.in_call_order) return placed->is_committed ? placed->decision.places : 0;
    if (placed->restriction || self->config->policy != POLICY_BUDGET) return placed->allowed;
    return call->task.estimate_bytes < pool->initial_budget ? ALL_CONTEXTS : HOST_BIT;
}

/* Whether the engine's leases have taken every lane that a task could use. */
static bool awaits_lease(const scheduler *self, const execution *pending) {
    const berth_pool *pool = self->store.pool;
    const placement *placed = &pending->placement;
    if (!pool->engaged) return false;
    place_set places = placed->is_committed ? placed->decision.places : bound_places(self, pending);
    return !(places & (HOST_BIT | (pool->alive & ~pool->engaged)));
}

/* A fused task waits for all that any of its calls would. The program may be waiting for one of
 * those calls before it releases a matrix or a lease, or lets a function of its own return. So each
 * task is given the holds and the functions that it waits for, directly or not. */
static void find_awaited(scheduler *self) {
    unsigned later_functions = (unsigned)self->foreign_count;
    bool any = later_functions || self->store.pool->engaged;
    for (const hold *each = self->holds; each; each = each->next) {
        if (!each->claim.data->claims.waiting) continue;
        data_fusing *marks = marks_on(self, each->claim.data);
        marks->read_awaits = marks->write_awaits = AWAITS_HOLD;
        any = true;
    }
    for (pending_task *each = any ? self->pending : NULL; each; each = each->next) {
        const task *given = &each->run.task;
        later_functions -= given->operation->foreign;
        if (each->stage == STAGE_ENDED) continue;
        each->awaited = awaited_through_claims(self, given);
        if (awaits_lease(self, &each->run)) each->awaited |= AWAITS_HOLD;
        if (given->operation->foreign)
            each->awaited = with_function(each->awaited, later_functions);
        pass_on_awaited(self, given, each->awaited);
    }
}

/* A quarter is left for rounding, for workspaces, and for what the engine may borrow meanwhile. */
static uint64_t room_in(const berth_pool *pool, place_set places) {
    place_set contexts = pool->started ? places & pool->alive : 0;
    uint64_t bytes = UINT64_MAX;
    FOR_EACH_PLACE(index, contexts) {
        bytes = size_min(bytes, memory_capacity(pool->contexts[index]) / 4 * 3);
    }
    return bytes;
}

static void describe_call(scheduler *self, const pending_task *call, fuse_batch *out) {
    const task *given = &call->run.task;
    fuse_call *added = &out->calls[out->call_count++];
    uint64_t bytes = 0;
    for (int i = 0; i < given->claim_count; i++) {
        matrix_data *data = given->claims[i].data;
        data_fusing *marks = marks_on(self, data);
        if (marks->matrix < 0) {
            marks->matrix = out->matrix_count++;
            out->lives_on[marks->matrix] = data_can_be_read(data);
        }
        added->matrices[i] = marks->matrix;
        bytes += storage_bytes(&data->storage);
    }
    added->task = given;
    added->places = bound_places(self, &call->run);
    added->kinship = call->awaited | (call->run.placement.restriction ? IS_FORCED : 0);
    added->room_bytes = room_in(self->store.pool, added->places);
    if (!task_may_fuse(given) || call->awaited & (AWAITS_HOLD | AWAITS_OLD_FUNCTION) ||
        added->room_bytes < LEAST_ROOM_BYTES || (out->keeps_bits && bytes > added->room_bytes))
        added->places = 0;
}

/* Only a hold lets tasks pile up far past their limit, and then each batch would search them all.
 */
static bool may_fuse_any(const scheduler *self) {
    if (self->pending_count / 2 > max_i64(self->config->max_pending, MAX_BATCH)) return false;
    int count = 0;
    for (const pending_task *each = self->batch.members; each && count < 2;
         each = each->next_in_queue)
        count += task_may_fuse(&each->run.task);
    return count == 2 && self->config->fuse != FUSE_OFF;
}

/* It takes over its root's placement, which under DETERMINISTIC is final already. */
static void make_fused(scheduler *self, const group *formed, pending_task *root,
                       pending_task *fused) {
    execution *run = &fused->run;
    fused->thread = root->thread;
    run->placement = root->run.placement;
    root->run.placement.booking = 0;
    fused_task(&self->fusing->fusion, formed, &run->task);
    run->placement.decision.batch.fused_with = formed->member_count - 1;
    find_least_bytes(&run->task, &run->placement);
    if (self->config->policy == POLICY_BUDGET) /* which has judged each call by its own */
        run->task.estimate_bytes = root->run.task.estimate_bytes;
}

/* Gives each group its task, unless there is no memory for one. */
static bool make_tasks(scheduler *self, pending_task *const *calls, pending_task **tasks) {
    const fusion *formed = &self->fusing->fusion;
    for (int i = 0; i < formed->group_count; i++) {
        const group *each = formed->order[i];
        tasks[i] = each->member_count > 1 ? blank_task(self) : calls[each->members[0].call];
        if (tasks[i]) continue;
        while (i--)
            if (formed->order[i]->member_count > 1) recycle_task(self, tasks[i]);
        return false;
    }
    for (int i = 0; i < formed->group_count; i++)
        if (formed->order[i]->member_count > 1)
            make_fused(self, formed->order[i], calls[formed->order[i]->members[0].call], tasks[i]);
    return true;
}

/* Taken from the end, no claim lets another through. The references that they had stay. */
static void withdraw_calls(scheduler *self, pending_task *const *calls, int count) {
    ready_list none = {0};
    while (count--) {
        task *given = &calls[count]->run.task;
        for (int i = 0; i < given->claim_count; i++) claim_leave(&given->claims[i], &none);
        calls[count]->stage = STAGE_ENDED;
    }
    assert(!none.first);
    self->batch.members = NULL;
}

static pending_task *replace_calls(scheduler *self, pending_task *const *calls,
                                   pending_task *const *tasks) {
    const fusion *formed = &self->fusing->fusion;
    uint64_t sequence = calls[0]->sequence;
    withdraw_calls(self, calls, formed->batch.call_count);
    for (int i = 0; i < formed->group_count; i++) {
        bool was_pending = formed->order[i]->member_count == 1;
        if (was_pending) {
            DL_DELETE(self->pending, tasks[i]);
            self->pending_count -= task_weight(&tasks[i]->run.task);
        }
        enlist_task(self, tasks[i], sequence++);
        if (was_pending)
            FOR_EACH_CLAIM(used, &tasks[i]->run.task) data_unreference(used->data);
    }
    pending_task *replaced = NULL;
    for (int i = 0; i < formed->batch.call_count; i++) {
        if (calls[i]->stage != STAGE_ENDED) continue;
        place_unbook(&self->placer, &calls[i]->run.placement);
        QUEUE_APPEND(replaced, calls[i]);
    }
    return replaced;
}

pending_task *fuse_open_batch(scheduler *self) {
    if (!may_fuse_any(self)) return NULL;
    if (!self->fusing) self->fusing = malloc(sizeof *self->fusing);
    if (!self->fusing) return NULL;

    fuse_batch *described = &self->fusing->fusion.batch;
    pending_task **calls = self->fusing->calls, **tasks = self->fusing->tasks;
    described->keeps_bits = self->placer.in_call_order;
    described->may_spread = self->config->policy == POLICY_COST;
    described->call_count = described->matrix_count = 0;
    self->last_visit++;
    find_awaited(self);
    for (pending_task *each = self->batch.members; each; each = each->next_in_queue) {
        calls[described->call_count] = each;
        describe_call(self, each, described);
    }
    if (!fuse(&self->fusing->fusion) || !make_tasks(self, calls, tasks)) return NULL;
    return replace_calls(self, calls, tasks);
}

/* A chain that a full batch cuts has to store its intermediates, each as large as its input. */
bool batch_is_at_seam(const scheduler *self) {
    if (self->batch.size < MAX_BATCH - SEAM_SEARCH_CALLS || self->config->fuse == FUSE_OFF)
        return false;
    uint64_t largest_bytes = 0, live_bytes = 0;
    const pending_task *each = self->batch.members->prev_in_queue;
    for (int i = 0; i < MAX_STEPS; i++, each = each->prev_in_queue)
        FOR_EACH_CLAIM(used, &each->run.task) {
            uint64_t bytes = used->writes ? storage_bytes(&used->data->storage) : 0;
            largest_bytes = size_max(largest_bytes, bytes);
            if (used->data->handles) live_bytes = size_max(live_bytes, bytes);
        }
    return live_bytes < largest_bytes / 2;
}
