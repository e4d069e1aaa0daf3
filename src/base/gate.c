#include "base/gate.h"

#include <berth/task.h>
#include <limits.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/status.h"
#include "base/thread.h"

enum {
    MAX_BLAS_CALLERS = 32, /* OpenBLAS has at least 50 buffers, and the host needs some too */
    POLL_NS = 100000       /* gates close so rarely that polling is cheaper than a lock to pass */
};

typedef struct gate {
    _Alignas(64) atomic_int inside;
    atomic_int pauses;
    atomic_uint_fast64_t shut_by;
} gate;

static gate gates[2];
static _Thread_local int depth[2];

berth_status gate_enter(gate_kind kind) {
    if (depth[kind]++) return BERTH_OK;
    gate *self = &gates[kind];
    int room = kind == GATE_CPU ? MAX_BLAS_CALLERS : INT_MAX;
    for (;;) {
        bool has_room = atomic_fetch_add(&self->inside, 1) < room;
        uint64_t shut_by = self->shut_by;
        bool refused = shut_by && (kind != GATE_CPU || shut_by != thread_id());
        if (has_room && !refused && !self->pauses) return BERTH_OK;
        self->inside--;
        if (refused) break;
        do sleep_ns(POLL_NS);
        while (self->pauses || self->inside >= room);
    }
    depth[kind] = 0;
    return fail(BERTH_ERR_SYSTEM, "the process is exiting");
}

void gate_leave(gate_kind kind) {
    if (--depth[kind] == 0) gates[kind].inside--;
}

int berth_in_operation(void) { return depth[GATE_CPU] > 0 || thread_in_callback; }

static void wait_for_others(gate_kind kind) {
    while (gates[kind].inside > (depth[kind] > 0)) sleep_ns(POLL_NS);
}

void gate_pause(gate_kind kind) {
    gates[kind].pauses++;
    wait_for_others(kind);
}

void gate_resume(gate_kind kind) { gates[kind].pauses--; }

void gate_shut(gate_kind kind) {
    gates[kind].shut_by = thread_id();
    wait_for_others(kind);
}

bool gate_is_shut(gate_kind kind) { return gates[kind].shut_by != 0; }

void gates_reset_after_fork(void) {
    for (int kind = GATE_CPU; kind <= GATE_DEVICE; kind++) {
        gates[kind].inside = depth[kind] > 0;
        gates[kind].pauses = 0;
    }
}
