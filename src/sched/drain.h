/* Takes finished tiles to the host, on a thread of its own, while later ones are being computed. */
#ifndef BERTH_SCHED_DRAIN_H
#define BERTH_SCHED_DRAIN_H

#include "base/status.h"
#include "sched/boxes.h"

typedef struct finished_tile {
    int64_t tile;
    fence computed;
    int slot;
} finished_tile;

typedef struct drain {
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
    berth_status status;
    char message[MESSAGE_CAPACITY];
} drain;

/* Starts a drain whose first three fields are set. */
void drain_open(drain *self);

berth_status drain_hand_over(drain *self, finished_tile finished);

/* Waits until at most `most` tiles are on their way. */
berth_status drain_wait(drain *self, int64_t most);

/* Takes what is left, and ends the thread. */
berth_status drain_close(drain *self);

#endif
