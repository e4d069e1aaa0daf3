/* Tasks in flight: launched on a GPU, and not yet seen to have ended. Nobody waits for one in order
 * to retire it; it goes when its fence is found to have passed. Functions that take the scheduler
 * need the store's lock, and may let go of it meanwhile. */
#ifndef BERTH_SCHED_FLIGHT_H
#define BERTH_SCHED_FLIGHT_H

#include "sched/task.h"

typedef enum timer_point { TIMER_STARTED, TIMER_FETCHED, TIMER_ENDED, TIMER_POINTS } timer_point;

struct timer {
    context *context;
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
    timer *next;
};

/* NULL if there are no events to be had, which each function below allows. */
timer *timer_start(scheduler *self, lane *on);
void timer_note(timer *self, lane *on, timer_point point);
void timer_recycle(scheduler *self, timer *spent);

/* Before a launched task gives up its claims, and after. */
void flight_prepare(scheduler *self, task *launched);
void flight_begin(scheduler *self, task *launched);

/* Retires the tasks that are known to have ended. */
void flights_retire(scheduler *self);

/* Waits for those now in flight, then retires them. */
berth_status flights_await_all(scheduler *self);

/* Frees what is left on lost contexts, and the timers. Needs no lock. */
void flights_close(scheduler *self);

#endif
