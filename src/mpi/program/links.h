/* Timed and verified messages from every rank's device memory to every other's. */
#pragma once

#include "mpi/program/program.h"

enum { SMALLEST_BYTES = 4 << 10, SIZE_COUNT = 6 };

/* 4 KiB to 4 MiB. */
static inline int message_bytes(int size) { return SMALLEST_BYTES << (2 * size); }

/* What one rank saw of the messages that it received. */
typedef struct reception {
    bool direct; /* whether MPI was given its device memory */
    struct {
        double total_seconds, slowest_seconds; /* over the senders */
        int slowest_sender;
    } sizes[SIZE_COUNT];
    int corrupt_count;
    struct {
        int sender, bytes, at_byte;
    } first_corrupt;
} reception;

/* Collective. Corruption is a finding, not a failure. */
berth_status test_links(const program *self, reception *out);
