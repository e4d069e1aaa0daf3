#include "exec/host.h"

#include "base/clock.h"
#include "base/status.h"
#include "place/feedback.h"

/* A download of the whole, with nothing else to wait for, tells the model how fast the link is. */
berth_status host_read_unlocks(placer *owner, matrix_data *data, rect part) {
    storage *stored = &data->storage;
    assert_locked();
    data->history.read_on_host = true;
    if (stored->valid & HOST_BIT) return BERTH_OK;
    fence ready = storage_ready(stored);
    if (!fence_known_passed(ready)) {
        WITHOUT_LOCK(stored->store,
                     fence_wait(ready, NO_DEADLINE)); /* if the context is lost, reading says so */
    }
    bool is_alone = ready.lane && !stored->host_filling && !stored->host_part_count &&
                    !(stored->valid & HOST_BIT);
    unsigned allocations = is_alone ? ready.lane->context->allocations : 0;
    int64_t start_ns = clock_ns();
    TRY(storage_read_on_host_unlocks(stored, part));
    if (is_alone && stored->valid & HOST_BIT && allocations == ready.lane->context->allocations)
        feedback_from_download(owner, ready.lane->context->index, storage_bytes(stored),
                               seconds_since(start_ns));
    return BERTH_OK;
}

/* A thread that only waits for the data holds no part of it, so it can be recovering the contents
 * while this writer's claim is granted. That recovery writes the host copy, and must end first. */
berth_status host_write_unlocks(placer *owner, matrix_data *data, bool keep_contents) {
    while (data->recovery.under_way) store_await_move_unlocks(data->storage.store);
    if (keep_contents) TRY(host_read_unlocks(owner, data, storage_whole(&data->storage)));
    return storage_write_on_host_unlocks(&data->storage, keep_contents);
}

berth_status host_prepare_unlocks(placer *owner, const task *placed, const operand *used,
                                  outcome *out) {
    const claim *shared = &placed->claims[used->claim];
    berth_status status = shared->writes
                              ? host_write_unlocks(owner, shared->data, shared->needs_old)
                              : host_read_unlocks(owner, shared->data, window_rect(used->window));
    if (status != BERTH_OK && shared->needs_old && data_is_lost(shared->data))
        out->lost = shared->data;
    return status;
}
