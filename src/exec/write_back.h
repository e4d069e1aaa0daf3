/* Takes finished tiles to the host, on a thread of its own, while later ones are being computed. */
#pragma once

#include "base/status.h"
#include "exec/boxes.h"

typedef struct finished_tile {
    int64_t tile;
    fence computed;
    int slot;
} finished_tile;

typedef struct write_back {
    const box_run *run;
    /* Where an output's part of a tile is on the device. */
    block (*locate)(const void *user, int operand, const box *part, int slot);
    const void *user;
    bool threaded; /* if not, each tile is taken as it is handed over */
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    finished_tile tiles[MAX_LANDING_TILES];
    int64_t handed, taken;
    bool closing;
    saved_status result;
} write_back;

/* Starts a write-back whose first three fields are set, and the rest zero. */
void write_back_open(write_back *self);

berth_status write_back_hand_over(write_back *self, finished_tile finished);

/* Waits until at most `most` tiles are on their way. */
berth_status write_back_wait(write_back *self, int64_t most);

/* Takes what is left, and ends the thread. */
berth_status write_back_close(write_back *self);
