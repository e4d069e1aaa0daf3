/* Two process-wide gates. One stands before CPU kernels and one before device calls, so that fork
 * and exit can stop new ones and wait for those inside. A thread that is inside may enter again. */
#pragma once

#include <berth/types.h>
#include <stdbool.h>

typedef enum gate_kind {
    GATE_CPU, /* also bounds how many threads are inside BLAS, whose buffers are finite */
    GATE_DEVICE
} gate_kind;

/* Waits while the gate is paused or full. Fails once it is shut. */
berth_status gate_enter(gate_kind kind);
void gate_leave(gate_kind kind);

/* Holds newcomers back, and waits until no other thread is inside. */
void gate_pause(gate_kind kind);
void gate_resume(gate_kind kind);

/* The same for good, except that the calling thread may still pass the CPU gate. */
void gate_shut(gate_kind kind);
bool gate_is_shut(gate_kind kind);

/* In a forked child, where the threads that were inside do not exist. */
void gates_reset_after_fork(void);
