/* Timing a task on a GPU, by events in its lane. */
#pragma once

#include "place/placer.h"

typedef enum timer_point { TIMER_STARTED, TIMER_FETCHED, TIMER_ENDED, TIMER_POINTS } timer_point;

typedef struct timer {
    lane *lane;
    device_event *events[TIMER_POINTS];
    int points_noted;
    int64_t start_ns;
    bool parts_are_apart; /* the upload lies between the first two points, the kernels after */
    bool was_idle;        /* the lane had nothing else to do */
    bool was_alone;       /* nor was any other task placed before this one was launched */
    bool brought_results; /* to the host, before the last point */
    bool allocated;       /* memory, which the next such task will find in place */
    unsigned allocations_before;
    uint64_t uploaded_bytes;
    double fetch_seconds, run_seconds;
    struct timer *next;
} timer;

/* NULL if there is no memory for one, which noting and recycling allow. */
timer *timer_start_unlocks(placer *owner, lane *on);
void timer_recycle(placer *owner, timer *spent);

/* These need no lock. Reading sets the two times, or is false if the device could not give them. */
void timer_note(timer *self, timer_point point);
bool timer_read(timer *self);
void timers_close(placer *owner);
