#include "matrix/contents.h"

#include "base/clock.h"
#include "base/status.h"
#include "exec/host.h"
#include "sched/workers.h"

berth_status contents_await_unlocks(matrix_data *data, int place) {
    scheduler *owner = scheduler_of(data);
    TRY(check_contents_unlocks(data));
    fence ready = data->storage.valid >> place & 1 ? (fence){0} : storage_ready(&data->storage);
    if (fence_known_passed(ready) || !owner->config->interrupt_check) return BERTH_OK;
    berth_status status = WITHOUT_LOCK(&owner->store, fence_wait_interruptible(ready, NO_DEADLINE));
    return status == BERTH_ERR_INTERRUPTED ? status : check_contents_unlocks(data);
}

berth_status contents_to_host_unlocks(matrix_data *data, rect part, bool writes, bool needs_old) {
    placer *owner = &scheduler_of(data)->placer;
    berth_status status;
    do {
        if (needs_old) TRY(contents_await_unlocks(data, HOST));
        status = writes ? host_write_unlocks(owner, data, needs_old)
                        : host_read_unlocks(owner, data, part);
    } while (status != BERTH_OK && needs_old && data_is_lost(data));
    return status;
}

berth_status contents_read_element_unlocks(matrix_data *data, rect element, void *out) {
    berth_status status;
    data->history.read_on_host = true;
    do {
        TRY(contents_await_unlocks(data, HOST));
        status = storage_read_element_unlocks(&data->storage, element.row, element.col, out);
    } while (status != BERTH_OK && data_is_lost(data));
    return status;
}

berth_status contents_pin_unlocks(matrix_data *data, int place, bool writes) {
    storage *stored = &data->storage;
    berth_pool *pool = stored->store->pool;
    TRY(contents_await_unlocks(data, place));
    TRY(context_check_alive(pool->contexts[place]));
    if (stored->valid >> place & 1 && !(writes && stored->host_filling))
        return storage_pin(stored, place);

    berth_lease *lease;
    bool needs_room = !(stored->borrowed >> place & 1) && !(stored->valid >> place & 1);
    uint64_t bytes = needs_room ? storage_bytes(stored) : 0;
    TRY(WITHOUT_LOCK(stored->store, berth_lease_acquire(pool, bytes, -1, BERTH_ON(place), &lease)));
    berth_status status = storage_pin_unlocks(stored, place, writes);
    if (status == BERTH_OK) {
        status = storage_bring_unlocks(stored, lease, true);
        if (status != BERTH_OK) storage_unpin(stored, place);
    }
    store_unlock(stored->store);
    lease_release(lease);
    store_lock(stored->store);
    return status;
}

berth_status contents_return_unlocks(matrix_data *data) {
    storage *stored = &data->storage;
    if (!stored->borrowed)
        return contents_to_host_unlocks(data, storage_whole(stored), false, true);
    int home = first_place(stored->borrowed);
    TRY(contents_pin_unlocks(data, home, false));
    fence written = stored->copies[home].buffer->written;
    storage_unpin(stored, home);
    return WITHOUT_LOCK(stored->store, fence_wait(written, NO_DEADLINE));
}
