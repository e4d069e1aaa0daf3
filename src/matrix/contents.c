#include "matrix/contents.h"

#include "base/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "exec/homes.h"
#include "exec/host.h"
#include "sched/workers.h"

berth_status contents_await_unlocks(matrix_data *data, rect part, int place) {
    scheduler *owner = scheduler_of(data);
    TRY(check_contents_unlocks(data));
    if (data->storage.valid >> place & 1 || !owner->config->interrupt_check) return BERTH_OK;
    fence_list writes;
    storage_list_writes(&data->storage, part, &writes);
    for (int i = 0; i < writes.count; i++)
        if (WITHOUT_LOCK(&owner->store, fence_wait_interruptible(writes.at[i], NO_DEADLINE)) ==
            BERTH_ERR_INTERRUPTED)
            return BERTH_ERR_INTERRUPTED;
    return check_contents_unlocks(data);
}

berth_status contents_to_host_unlocks(const claim *held) {
    matrix_data *data = held->data;
    data->history.read_on_host |= held->needs_old;
    for (bool is_missing = held->needs_old; is_missing;) {
        TRY(contents_await_unlocks(data, held->part, HOST));
        berth_status status = host_read_unlocks(&scheduler_of(data)->placer, data, held->part);
        is_missing = status != BERTH_OK;
        if (is_missing && !data_is_lost(data)) return status;
    }
    return held->writes ? host_write_unlocks(data, held->part) : BERTH_OK;
}

berth_status contents_read_element_unlocks(matrix_data *data, rect element, void *out) {
    berth_status status;
    data->history.read_on_host = true;
    do {
        TRY(contents_await_unlocks(data, element, HOST));
        status = storage_read_element_unlocks(&data->storage, element.row, element.col, out);
    } while (status != BERTH_OK && data_is_lost(data));
    return status;
}

/* A writer first lets an eviction's download end. */
static berth_status pin_home_unlocks(const claim *held, int place, piece **out) {
    storage *stored = &held->data->storage;
    if (held->writes) storage_await_arrival_unlocks(stored, NULL, held->part);
    return storage_pin(stored, place, choose_held_home(held, place), out);
}

static berth_status refuse_gathering(const claim *held, berth_status status) {
    if (status != BERTH_ERR_NO_MEMORY) return status;
    return fail(status, "the matrix's %s do not fit the GPU in one piece: %s",
                size_text(storage_bytes_of(&held->data->storage, held->part)).text,
                berth_last_error());
}

berth_status contents_gather_unlocks(const claim *held, berth_lease *lease, piece **out) {
    TRY(pin_home_unlocks(held, lease->lane->context->index, out));
    berth_status status = refuse_gathering(held, piece_allocate_unlocks(*out, lease));
    if (status == BERTH_OK && held->needs_old) status = piece_fill_unlocks(*out, lease, held->part);
    if (status != BERTH_OK) piece_unpin(*out);
    return status;
}

berth_status contents_pin_unlocks(const claim *held, int place, piece **out) {
    store *owner = held->data->storage.store;
    claim reading = *held;
    reading.needs_old = true;
    TRY(contents_await_unlocks(held->data, held->part, place));
    TRY(context_check_alive(owner->pool->contexts[place]));
    TRY(pin_home_unlocks(held, place, out));
    if ((*out)->buffer && region_covers(&(*out)->valid, held->part)) return BERTH_OK;
    uint64_t bytes = (*out)->buffer ? 0 : claim_footprint(held, (*out)->area);
    piece_unpin(*out);

    berth_lease *lease;
    TRY(refuse_gathering(held, WITHOUT_LOCK(owner, berth_lease_acquire(owner->pool, bytes, -1,
                                                                       BERTH_ON(place), &lease))));
    berth_status status = contents_gather_unlocks(&reading, lease, out);
    store_unlock(owner);
    lease_release(lease);
    store_lock(owner);
    return status;
}

berth_status contents_return_unlocks(matrix_data *data) {
    storage *stored = &data->storage;
    claim reading = {data, .needs_old = true, .part = storage_whole(stored)};
    if (!stored->borrowed) return contents_to_host_unlocks(&reading);
    piece *home;
    uint64_t written[MAX_LANES] = {0};
    TRY(contents_pin_unlocks(&reading, piece_place(stored->borrowed), &home));
    piece_ticks_before(home, reading.part, false, written);
    piece_unpin(home);
    return WITHOUT_LOCK(stored->store, lanes_wait(home->context, written));
}
