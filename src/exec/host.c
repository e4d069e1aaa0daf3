#include "exec/host.h"

#include "base/clock.h"
#include "base/status.h"
#include "place/feedback.h"

/* A download of the whole, with nothing else to wait for, tells the model how fast the link is. */
berth_status host_read_unlocks(placer *owner, matrix_data *data, rect part) {
    storage *stored = &data->storage;
    assert_locked();
    if (stored->valid & HOST_BIT && stored->host) return BERTH_OK;
    if (storage_is_untidy(stored)) storage_tidy_unlocks(stored);
    storage_await_writes_unlocks(stored, part);

    bool is_alone =
        stored->piece_count == 1 && !stored->transits && !stored->on_host.count && !stored->blank;
    const context *source = is_alone ? stored->pieces->context : NULL;
    unsigned allocations = is_alone ? source->allocations : 0;
    int64_t start_ns = clock_ns();
    TRY(storage_read_on_host_unlocks(stored, part));
    if (is_alone && stored->valid & HOST_BIT && allocations == source->allocations)
        feedback_from_download(owner, source->index, storage_bytes(stored),
                               seconds_since(start_ns));
    return BERTH_OK;
}

/* A thread that only waits for the data holds no part of it, so it can be recovering the contents
 * while a writer has its turn. That recovery writes the host's memory, and must end first. */
berth_status host_write_unlocks(matrix_data *data, rect part) {
    while (data->recovery.under_way) store_await_move_unlocks(data->storage.store);
    if (storage_is_untidy(&data->storage)) storage_tidy_unlocks(&data->storage);
    return storage_write_on_host_unlocks(&data->storage, part);
}

berth_status host_prepare_unlocks(placer *owner, const task *placed, unsigned claims,
                                  outcome *out) {
    FOR_EACH_OPERAND(used, placed) {
        matrix_data *data = used->window.data;
        if (!(claims >> used->claim & 1) || !operand_needs_contents(placed, used)) continue;
        data->history.read_on_host |= !placed->is_band; /* which would soon hold for every band */
        berth_status status = host_read_unlocks(owner, data, window_rect(used->window));
        if (status != BERTH_OK && data_is_lost(data)) out->lost = data;
        TRY(status);
    }
    FOR_EACH_OPERAND(used, placed)
        if (claims >> used->claim & 1 && used->access != BERTH_READ)
            TRY(host_write_unlocks(used->window.data, window_rect(used->window)));
    return BERTH_OK;
}
