#include "exec/write_back.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "base/thread.h"
#include "pool/transfer.h"

/* The host memory of an output that is also read is the only way to compute the tile again. So such
 * a tile goes to a buffer, and overwrites that memory only once all of it has arrived. */
static berth_status fetch(const write_back *self, const finished_tile *finished, int index,
                          block *buffered) {
    const task *owner = self->run->task;
    const operand *output = &owner->operands[index];
    box part = tiling_tile(&self->run->progress->tiling, owner, finished->tile);
    window view = operand_part(output, &part);
    block to = window_block(view, NULL);
    if (owner->claims[output->claim].reads) {
        rect stored = window_rect(view);
        *buffered = block_packed(malloc(size_max(window_bytes(view), 1)), to.dtype, stored.rows,
                                 stored.cols);
        if (!buffered->data) return fail_host_memory("a tile");
        to = *buffered;
    }
    copy_shape shape = block_copy(to, self->locate(self->user, index, &part, finished->slot));
    return transfer_download(self->run->lease->lane->context, &shape, finished->computed);
}

static berth_status commit(const write_back *self, const finished_tile *finished) {
    const task *owner = self->run->task;
    progress *so_far = self->run->progress;
    box part = tiling_tile(&so_far->tiling, owner, finished->tile);
    block buffers[BERTH_MAX_OPERANDS] = {0};
    berth_status status = BERTH_OK;
    for (int i = 0; i < owner->operand_count && status == BERTH_OK; i++)
        if (owner->operands[i].access != BERTH_READ &&
            so_far->tiling.modes[owner->operands[i].claim] != FEED_RESIDENT)
            status = fetch(self, finished, i, &buffers[i]);
    for (int i = 0; i < owner->operand_count; i++) {
        if (buffers[i].data && status == BERTH_OK) {
            copy_shape shape = block_copy(
                window_block(operand_part(&owner->operands[i], &part), NULL), buffers[i]);
            transfer_on_host(self->run->executor->cpu.threads, &shape);
        }
        free(buffers[i].data);
    }
    if (status != BERTH_OK) return status;
    so_far->committed[finished->tile] = true;
    so_far->committed_count++;
    return BERTH_OK;
}

static void *take_tiles(void *argument) {
    write_back *self = argument;
    pthread_mutex_lock(&self->lock);
    while (self->result.status == BERTH_OK && (self->taken < self->handed || !self->closing)) {
        if (self->taken == self->handed) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        finished_tile finished = self->tiles[self->taken % MAX_LANDING_TILES];
        pthread_mutex_unlock(&self->lock);
        berth_status status = commit(self, &finished);
        pthread_mutex_lock(&self->lock);
        status_save(&self->result, status);
        self->taken++;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

void write_back_open(write_back *self) {
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->threaded = self->run->progress->tiling.tile_count > 1 &&
                     thread_start(&self->thread, "berth-results", take_tiles, self) == BERTH_OK;
}

berth_status write_back_wait(write_back *self, int64_t most) {
    pthread_mutex_lock(&self->lock);
    while (self->result.status == BERTH_OK && self->handed - self->taken > most)
        pthread_cond_wait(&self->changed, &self->lock);
    berth_status status = status_restore(&self->result);
    pthread_mutex_unlock(&self->lock);
    return status;
}

berth_status write_back_hand_over(write_back *self, finished_tile finished) {
    if (!self->threaded) return commit(self, &finished);
    TRY(write_back_wait(self, MAX_LANDING_TILES - 1));
    pthread_mutex_lock(&self->lock);
    self->tiles[self->handed++ % MAX_LANDING_TILES] = finished;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return BERTH_OK;
}

berth_status write_back_close(write_back *self) {
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->threaded) pthread_join(self->thread, NULL);
    berth_status status = write_back_wait(self, 0);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    return status;
}
