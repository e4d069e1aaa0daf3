/* The one parallel loop, on a team of threads that the whole process shares. */
#pragma once

#include <stdint.h>

typedef void (*parallel_body)(void *shared, int64_t index);

/* Calls body(shared, i) for each i in [0, count), on up to `threads` threads, the caller's among
 * them. Indices are handed out in order, one at a time. Several loops may run at once, and a loop
 * finishes even if no other thread is free, so one index must never wait for another. */
void parallel_for(int threads, int64_t count, parallel_body body, void *shared);

/* The team starts as loops need it, and ends when its last user leaves. */
void parallel_add_user(void);
void parallel_remove_user(void);

/* In a forked child, where the team's threads do not exist. */
void parallel_reset_after_fork(void);
