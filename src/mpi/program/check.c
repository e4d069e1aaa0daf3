/* berth-mpi check: which rank has which card, and whether the links between them are sound. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/json.h"
#include "mpi/program/links.h"
#include "mpi/status.h"

#define BYTES_PER_GIB 1073741824.0

/* One message size, over all pairs. */
typedef struct timing {
    double mean_seconds, slowest_seconds;
    int slowest_from, slowest_to;
} timing;

static berth_mpi_rank_info describe(const program *self, int rank) {
    berth_mpi_rank_info info = {.size = sizeof info};
    berth_mpi_describe_rank(self->job, rank, &info);
    return info;
}

/* Cards that a rank of the host sees and none uses; 0 for all but the host's first rank. */
static int idle_cards(const program *self, int first_on_host) {
    int visible = 0;
    double used = 0;
    for (int rank = first_on_host; rank < self->rank_count; rank++) {
        berth_mpi_rank_info info = describe(self, rank);
        if (info.first_on_host != first_on_host) continue;
        if (info.visible_count > visible) visible = info.visible_count;
        if (info.sharers) used += 1.0 / info.sharers;
    }
    return (int)fmax(visible - round(used), 0);
}

static timing time_size(const program *self, const reception *seen, int size) {
    timing all = {0};
    double pairs = self->rank_count * fmax(self->rank_count - 1, 1);
    for (int rank = 0; rank < self->rank_count; rank++) {
        all.mean_seconds += seen[rank].sizes[size].total_seconds / pairs;
        if (seen[rank].sizes[size].slowest_seconds < all.slowest_seconds) continue;
        all.slowest_seconds = seen[rank].sizes[size].slowest_seconds;
        all.slowest_from = seen[rank].sizes[size].slowest_sender;
        all.slowest_to = rank;
    }
    return all;
}

static const char *route_name(const berth_mpi_rank_info *info, const reception *seen) {
    return !info->sharers ? "host" : seen->direct ? "direct" : "staged";
}

static void print_ranks(const program *self, const reception *seen) {
    printf("%4s  %-16s  %-24s  %-40s  %7s  %7s  %s\n", "rank", "host", "GPU", "UUID", "GiB",
           "threads", "route");
    for (int rank = 0; rank < self->rank_count; rank++) {
        berth_mpi_rank_info info = describe(self, rank);
        printf("%4d  %-16s  %-24s  %-40s  %7.2f  %7d  %s", rank, info.host,
               info.sharers ? info.gpu_name : "none", info.gpu_uuid,
               (double)info.available_bytes / BYTES_PER_GIB, info.threads,
               route_name(&info, &seen[rank]));
        if (info.sharers > 1) printf("  SHARED by %d ranks", info.sharers);
        if (!info.sharers) printf("  (%s)", info.problem);
        putchar('\n');
    }
    for (int rank = 0; rank < self->rank_count; rank++) {
        int idle = idle_cards(self, rank);
        if (idle)
            printf("IDLE: no rank uses %d of the cards on %s\n", idle, describe(self, rank).host);
    }
    printf("budget: %.2f GiB\n", (double)berth_mpi_initial_budget(self->job) / BYTES_PER_GIB);
}

static void print_links(const program *self, const reception *seen) {
    printf("\n%8s  %9s  %9s  %12s  %s\n", "KiB", "mean us", "mean GB/s", "slowest GB/s",
           "slowest pair");
    for (int size = 0; size < SIZE_COUNT; size++) {
        timing all = time_size(self, seen, size);
        double gigabytes = message_bytes(size) / 1e9;
        printf("%8d  %9.1f  %9.2f  %12.2f  %d to %d\n", message_bytes(size) >> 10,
               all.mean_seconds * 1e6, gigabytes / all.mean_seconds,
               gigabytes / all.slowest_seconds, all.slowest_from, all.slowest_to);
    }
    for (int rank = 0; rank < self->rank_count; rank++)
        if (seen[rank].corrupt_count)
            printf(
                "CORRUPT: from rank %d to rank %d, at byte %d of %d; bad messages to rank %d: %d\n",
                seen[rank].first_corrupt.sender, rank, seen[rank].first_corrupt.at_byte,
                seen[rank].first_corrupt.bytes, rank, seen[rank].corrupt_count);
}

static void write_ranks(json_writer *json, const program *self, const reception *seen) {
    json_begin_array(json, "ranks");
    for (int rank = 0; rank < self->rank_count; rank++) {
        berth_mpi_rank_info info = describe(self, rank);
        json_begin_object(json, NULL);
        json_int(json, "rank", rank);
        json_string(json, "host", info.host);
        json_string(json, "gpu", info.sharers ? info.gpu_name : NULL);
        json_string(json, "uuid", info.sharers ? info.gpu_uuid : NULL);
        json_string(json, "problem", info.sharers ? NULL : info.problem);
        json_int(json, "sharers", info.sharers);
        json_uint(json, "available_bytes", info.available_bytes);
        json_int(json, "threads", info.threads);
        json_string(json, "route", route_name(&info, &seen[rank]));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "idle");
    for (int rank = 0; rank < self->rank_count; rank++) {
        int idle = idle_cards(self, rank);
        if (!idle) continue;
        json_begin_object(json, NULL);
        json_string(json, "host", describe(self, rank).host);
        json_int(json, "cards", idle);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_links(json_writer *json, const program *self, const reception *seen) {
    json_begin_array(json, "messages");
    for (int size = 0; size < SIZE_COUNT; size++) {
        timing all = time_size(self, seen, size);
        json_begin_object(json, NULL);
        json_int(json, "bytes", message_bytes(size));
        json_double(json, "mean_seconds", all.mean_seconds);
        json_double(json, "bytes_per_second", message_bytes(size) / all.mean_seconds);
        json_double(json, "slowest_seconds", all.slowest_seconds);
        json_int(json, "slowest_from", all.slowest_from);
        json_int(json, "slowest_to", all.slowest_to);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "corrupt");
    for (int rank = 0; rank < self->rank_count; rank++) {
        if (!seen[rank].corrupt_count) continue;
        json_begin_object(json, NULL);
        json_int(json, "from", seen[rank].first_corrupt.sender);
        json_int(json, "to", rank);
        json_int(json, "bytes", seen[rank].first_corrupt.bytes);
        json_int(json, "at_byte", seen[rank].first_corrupt.at_byte);
        json_int(json, "bad_messages", seen[rank].corrupt_count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void report(const program *self, const reception *seen) {
    if (!self->line.json) {
        print_ranks(self, seen);
        print_links(self, seen);
        return;
    }
    json_writer json = json_start(stdout);
    json_begin_object(&json, NULL);
    json_uint(&json, "budget_bytes", berth_mpi_initial_budget(self->job));
    write_ranks(&json, self, seen);
    write_links(&json, self, seen);
    json_end_object(&json);
}

static berth_status judge(const reception *own) {
    if (!own->corrupt_count) return BERTH_OK;
    char message[MESSAGE_CAPACITY];
    snprintf(message, sizeof message, "a message from rank %d arrived corrupt",
             own->first_corrupt.sender);
    return berth_fail(BERTH_ERR_DEVICE, message);
}

berth_status run_check(const program *self) {
    reception own = {0}, *seen = calloc((size_t)self->rank_count, sizeof *seen);
    berth_status status = berth_mpi_agree(
        self->job,
        seen ? BERTH_OK : berth_fail(BERTH_ERR_NO_MEMORY, "out of host memory for the findings"));
    if (status == BERTH_OK) status = test_links(self, &own);
    if (status == BERTH_OK && seen) {
        MPI_Gather(&own, sizeof own, MPI_BYTE, seen, sizeof own, MPI_BYTE, SPEAKER, MPI_COMM_WORLD);
        if (self->rank == SPEAKER) report(self, seen);
        status = berth_mpi_agree(self->job, judge(&own));
    }
    if (status == BERTH_OK && self->rank == SPEAKER && !self->line.json)
        puts("Every message arrived intact.");
    free(seen);
    return status;
}
