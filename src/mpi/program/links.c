/* In round d every rank sends to the rank d above it, so all links are tried, and under load. */
#include "mpi/program/links.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "mpi/status.h"

enum { TRIPS = 3 }; /* the best counts, as the first also pays for setting up the link */
enum { OUTGOING, INCOMING, BUFFERS };

typedef struct endpoint {
    const program *owner;
    berth_lease *lease; /* NULL on a rank with no GPU, which sends host memory */
    void *device[BUFFERS];
    uint64_t *host[BUFFERS];
    berth_status status; /* after a failure the rank leaves its GPU alone, yet keeps sending */
    reception *seen;
} endpoint;

typedef struct trip {
    int from, to; /* the ranks that this one receives from and sends to */
    int bytes, number;
} trip;

/* Open MPI and MPICH have this query, though not in every version or in the same header. */
static bool mpi_is_cuda_aware(void) {
    int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    return query && query() == 1;
}

static berth_status open_endpoint(endpoint *self) {
    uint64_t bytes = (uint64_t)message_bytes(SIZE_COUNT - 1);
    for (int i = 0; i < BUFFERS; i++) self->host[i] = malloc(bytes);
    if (!self->host[OUTGOING] || !self->host[INCOMING])
        return berth_fail(BERTH_ERR_NO_MEMORY, "out of host memory for the messages");
    berth_pool *pool = berth_runtime_pool(berth_mpi_runtime(self->owner->job));
    if (!berth_pool_context_count(pool)) return BERTH_OK;
    REQUIRE(berth_lease_acquire(pool, BUFFERS * bytes, -1, BERTH_AUTO, &self->lease));
    for (int i = 0; i < BUFFERS; i++)
        REQUIRE(berth_lease_alloc(self->lease, bytes, &self->device[i]));
    self->seen->direct =
        !self->owner->line.staged && !berth_lease_is_simulated(self->lease) && mpi_is_cuda_aware();
    return berth_lease_wait(self->lease);
}

static void close_endpoint(endpoint *self) {
    for (int i = 0; i < BUFFERS; i++) {
        if (self->device[i]) berth_lease_free(self->lease, self->device[i]);
        free(self->host[i]);
    }
    if (self->lease) berth_lease_release(self->lease);
}

static void upload(endpoint *self, int buffer, int bytes) {
    if (!self->lease || self->status != BERTH_OK) return;
    self->status =
        berth_lease_upload(self->lease, self->device[buffer], self->host[buffer], (uint64_t)bytes);
    if (self->status == BERTH_OK) self->status = berth_lease_wait(self->lease);
}

static void download(endpoint *self, int buffer, int bytes) {
    if (!self->lease || self->status != BERTH_OK) return;
    self->status = berth_lease_download(self->lease, self->host[buffer], self->device[buffer],
                                        (uint64_t)bytes);
}

/* Differs by sender, size, trip and position, so a stale or misplaced word shows. */
static uint64_t pattern_word(int sender, trip path, int index) {
    const uint64_t odd_multiplier = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t word = (uint64_t)sender << 32 | (uint64_t)(path.bytes + index);
    word = (word * TRIPS + (uint64_t)path.number) * odd_multiplier;
    return word ^ word >> 32;
}

static void verify(endpoint *self, trip path) {
    download(self, INCOMING, path.bytes);
    for (int i = 0; i < path.bytes / (int)sizeof(uint64_t); i++) {
        if (self->host[INCOMING][i] == pattern_word(path.from, path, i)) continue;
        if (self->seen->corrupt_count++ == 0) {
            self->seen->first_corrupt.sender = path.from;
            self->seen->first_corrupt.bytes = path.bytes;
            self->seen->first_corrupt.at_byte = i * (int)sizeof(uint64_t);
        }
        return;
    }
}

/* Returns the seconds from device memory to device memory. */
static double make_trip(endpoint *self, trip path) {
    for (int i = 0; i < path.bytes / (int)sizeof(uint64_t); i++)
        self->host[OUTGOING][i] = pattern_word(self->owner->rank, path, i);
    upload(self, OUTGOING, path.bytes);
    bool direct = self->seen->direct && self->status == BERTH_OK;
    MPI_Barrier(MPI_COMM_WORLD);
    double start_seconds = MPI_Wtime();
    if (!direct) download(self, OUTGOING, path.bytes);
    MPI_Sendrecv(direct ? self->device[OUTGOING] : self->host[OUTGOING], path.bytes, MPI_BYTE,
                 path.to, 0, direct ? self->device[INCOMING] : self->host[INCOMING], path.bytes,
                 MPI_BYTE, path.from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!direct) upload(self, INCOMING, path.bytes);
    double seconds = MPI_Wtime() - start_seconds;
    verify(self, path);
    return seconds;
}

static void run_round(endpoint *self, int distance) {
    int rank = self->owner->rank, count = self->owner->rank_count;
    trip path = {.from = (rank + count - distance) % count, .to = (rank + distance) % count};
    for (int size = 0; size < SIZE_COUNT; size++) {
        double seconds = INFINITY;
        path.bytes = message_bytes(size);
        for (path.number = 0; path.number < TRIPS; path.number++)
            seconds = fmin(seconds, make_trip(self, path));
        self->seen->sizes[size].total_seconds += seconds;
        if (seconds < self->seen->sizes[size].slowest_seconds) continue;
        self->seen->sizes[size].slowest_seconds = seconds;
        self->seen->sizes[size].slowest_sender = path.from;
    }
}

berth_status test_links(const program *self, reception *out) {
    endpoint own = {.owner = self, .seen = out};
    berth_status status = berth_mpi_agree(self->job, open_endpoint(&own));
    /* A rank that is alone sends to itself, which still tries its GPU. */
    int distance = self->rank_count > 1;
    for (; distance < self->rank_count && status == BERTH_OK && own.host[OUTGOING] &&
           own.host[INCOMING];
         distance++) {
        run_round(&own, distance);
        status = berth_mpi_agree(self->job, own.status);
    }
    /* Giving memory back to a GPU that has failed would replace the message. */
    char message[MESSAGE_CAPACITY];
    snprintf(message, sizeof message, "%s", berth_last_error());
    close_endpoint(&own);
    return status == BERTH_OK ? status : berth_fail(status, message);
}
