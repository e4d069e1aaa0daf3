/* Bounds on how far a program gets ahead of its slowest work.
 *
 * A temporary is a matrix that has no handle left but has memory, because a pending task has still
 * to use it. In a loop such as `total = total + a * 2`, every product could be made long before the
 * chain of sums frees the first. So once temporaries pile up, the tasks that would make more stay
 * in their queues, and if that is not enough the submitter waits.
 *
 * Neither can cause a hang. The oldest task is never held back, nor is one that a waiting thread
 * needs next, and behind an overdue task the others are let go one by one.
 * Everything here needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* Whether a ready task may start now, even if nobody waits for it. */
bool backlog_admits(const scheduler *self, const pending_task *ready);

/* The oldest task of a queue that may start now; NULL if there is none. */
pending_task *backlog_choose(scheduler *self, pending_task *first);

/* Counts the temporaries that a task is about to make. */
void backlog_note_start(const task *started);

/* A submitter has no room while too many tasks are pending, or too many temporaries await them. */
bool backlog_has_room(scheduler *self);
berth_status backlog_wait_for_room_unlocks(scheduler *self);
