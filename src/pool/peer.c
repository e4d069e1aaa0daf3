/* Trying a pair of contexts before trusting it: some hosts offer peer copies that corrupt data. */
#include <string.h>

#include "base/gate.h"
#include "base/log.h"
#include "base/status.h"
#include "pool/pool.h"
#include "pool/transfer.h"

enum { PATTERN_BYTES = 1024 };

static berth_status send_pattern(context *target, void *to, context *source, void *from,
                                 bool *intact) {
    unsigned char sent[PATTERN_BYTES], received[PATTERN_BYTES];
    for (int i = 0; i < PATTERN_BYTES; i++)
        sent[i] = (unsigned char)(i * 37 + i / 256 + source->index);
    copy_shape up = contiguous_copy(from, sent, PATTERN_BYTES);
    copy_shape across = contiguous_copy(to, from, PATTERN_BYTES);
    copy_shape down = contiguous_copy(received, to, PATTERN_BYTES);
    TRY(transfer_now(source, COPY_TO_DEVICE, &up));
    TRY(transfer_now(target, COPY_ON_DEVICE, &across));
    TRY(transfer_now(target, COPY_TO_HOST, &down));
    *intact = memcmp(sent, received, PATTERN_BYTES) == 0;
    return BERTH_OK;
}

/* A retired context is still asked, as nothing else knows of this memory. */
static void release(context *owner, void *memory) {
    if (!memory || gate_enter(GATE_DEVICE) != BERTH_OK) return;
    owner->table->release(owner->gpu, memory);
    gate_leave(GATE_DEVICE);
}

static berth_status probe(context *target, context *source, bool *works) {
    TRY(device_call_begin(target));
    bool offered = target->table->connect(target->gpu, source->gpu);
    device_call_end(target, BERTH_OK);
    if (!offered) return BERTH_OK;

    void *to = NULL, *from = NULL;
    berth_status status = CALL_DEVICE(target, allocate, PATTERN_BYTES, &to);
    if (status == BERTH_OK) status = CALL_DEVICE(source, allocate, PATTERN_BYTES, &from);
    if (status == BERTH_OK) status = send_pattern(target, to, source, from, works);
    release(target, to);
    release(source, from);
    if (status != BERTH_OK || *works) return status;
    counter_add(&target->pool->counters, PEERS_CORRUPT, 1);
    log_line(&target->pool->config, LOG_WARN,
             "peer copies from context %d to context %d corrupt data; they go through the host",
             source->index, target->index);
    return status;
}

bool peer_copies_work(context *target, context *source) {
    place_set bit = place_bit(source->index);
    if (!target->pool->config.peer) return false;
    if (atomic_fetch_or(&target->probed, bit) & bit) return target->peers & bit;
    bool works = false;
    if (probe(target, source, &works) != BERTH_OK) target->probed &= ~bit; /* try another time */
    if (works) target->peers |= bit;
    return works;
}
