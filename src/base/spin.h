/* Busy waiting, for what is likely to come sooner than a sleeping thread could be woken. That takes
 * 50 us and more in a virtual machine, and costs the waker several. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* How long a thread spins before it sleeps. It bridges the gaps between the copies and loops of one
 * operation; 100 us made a 512^2 product from the host a sixth slower. */
enum { SPIN_NS = 500000 };

/* Passes a moment, in which any other thread may have the core. False once `end_ns` has come. */
bool spin_before(int64_t end_ns);

/* For a lock that many want at once, and each holds for a moment. */
void spin_to_lock(pthread_mutex_t *lock);
