/* What the files of the sim back end share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "backend/sim/sim.h"

/* Reads as NaN in both types. */
enum { POISON = 0xff };

typedef struct sim_card {
    pthread_mutex_t lock; /* guards the next two */
    void *allocations;    /* a tsearch tree */
    uint64_t used_bytes;
    uint64_t total_bytes;
    atomic_bool lost;
    atomic_int running_steps; /* a loss is reported only once these have ended */
} sim_card;

typedef struct sim_backend {
    backend base;
    const berth_config *config;
    blas_table *blas;
    _Atomic uint64_t calls[FAULT_KINDS];
    atomic_uint streams_made;
    sim_card cards[MAX_CONTEXTS];
} sim_backend;

struct device {
    sim_backend *owner;
    sim_card *card;
    _Atomic uint64_t peers; /* bit i: may copy from card i */
};

/* Counts a call of this kind, and says whether SIM_FAULTS wants it to fail. */
bool sim_fault_due(device *gpu, fault_kind kind);

/* Fails if the card is lost. */
berth_status sim_check_alive(device *gpu);

/* For a copy or a kernel: fails it, or loses the card, as SIM_FAULTS asks. */
berth_status sim_admit(device *gpu, fault_kind kind);

berth_status sim_free_memory(device *gpu, uint64_t *bytes);
berth_status sim_allocate(device *gpu, uint64_t bytes, void **out);
void sim_release(device *gpu, void *memory);

/* Whether the bytes lie within one allocation of the card. */
bool sim_card_owns(sim_card *card, const void *start, uint64_t bytes);

/* Queues `run`, which gets its own copy of the arguments. An error from it loses the card. */
typedef berth_status (*sim_step_fn)(void *arguments);
berth_status sim_enqueue(device_stream *stream, sim_step_fn run, const void *arguments,
                         size_t argument_bytes);
berth_status sim_enqueue_function(device_stream *stream, void (*function)(void *arguments),
                                  const void *arguments, size_t argument_bytes);

berth_status sim_stream_create(device *gpu, device_stream **out);
void sim_stream_destroy(device *gpu, device_stream *stream);
berth_status sim_stream_wait(device *gpu, device_stream *stream, device_event *event);
berth_status sim_stream_finish(device *gpu, device_stream *stream);
berth_status sim_event_create(device *gpu, bool timed, device_event **out);
void sim_event_destroy(device *gpu, device_event *event);
berth_status sim_event_record(device *gpu, device_event *event, device_stream *stream);
berth_status sim_event_query(device *gpu, device_event *event, bool *happened);
berth_status sim_event_seconds(device *gpu, device_event *from, device_event *to, double *out);

berth_status sim_copy(device *gpu, device_stream *stream, copy_kind kind, const copy_shape *shape);
berth_status sim_lane_create(device *gpu, device_stream *stream, device_lane **out);
void sim_lane_destroy(device_lane *lane);
berth_status sim_lane_simulate(device_lane *lane, void (*kernel)(void *arguments),
                               const void *arguments, size_t argument_bytes);
berth_status sim_launch(void *lane, const kernel_call *call);
uint64_t sim_workspace(void *gpu, const kernel_call *call);
