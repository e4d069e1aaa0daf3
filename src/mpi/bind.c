/* Binding: a rank's card, and its share of that card and of the host's cores.
 *
 * Each rank first opens its card in a trial pool, which it holds until all have done so. The least
 * share that any of them finds then allows for all their contexts, whichever came first. */
#include <inttypes.h>
#include <locale.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "mpi/job.h"

enum { OPTION_CAPACITY = 1024 };

/* The options that binding sets. */
enum { DEVICES, MEMORY_LIMIT, THREADS, LOG, TRACE, BOUND_OPTIONS };
static const char *const option_names[] = {"DEVICES", "MEMORY_LIMIT", "THREADS", "LOG", "TRACE"};

typedef struct binding {
    berth_mpi_job *job;
    berth_config *config;
    char given[BOUND_OPTIONS][OPTION_CAPACITY];
    MPI_Comm host;
    int rank_on_host;
    berth_mpi_rank_info own;
    uint64_t limit_bytes; /* what the rank would hold if it had the card to itself */
} binding;

static berth_status set_number(binding *self, int option, uint64_t value) {
    char text[sizeof "18446744073709551615"];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return berth_config_set(self->config, option_names[option], text);
}

/* Asks for an ordinal that no card has, so that none is opened. */
static berth_status count_visible(binding *self) {
    berth_pool *pool;
    berth_pool_info info = {.size = sizeof info};
    REQUIRE(set_number(self, DEVICES, INT32_MAX));
    REQUIRE(berth_pool_create(self->config, &pool));
    berth_status status = berth_pool_describe(pool, &info);
    berth_pool_destroy(pool);
    self->own.visible_count = info.visible_count;
    return status;
}

/* Deals out the visible cards, or those that the user listed, in turn. */
static berth_status choose_card(binding *self) {
    REQUIRE(count_visible(self));
    const char *list = self->given[DEVICES];
    int count = self->own.visible_count;
    if (strcasecmp(list, "all") == 0)
        return set_number(self, DEVICES, count ? (uint64_t)(self->rank_on_host % count) : 0);

    count = 1;
    for (const char *at = list; *at; at++) count += *at == ',';
    for (int i = 0; i < self->rank_on_host % count; i++) list += strcspn(list, ",") + 1;
    char name[OPTION_CAPACITY];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(list, ","), list);
    return berth_config_set(self->config, option_names[DEVICES], name);
}

/* Starts the pool, and notes what it found. */
static berth_status describe_pool(berth_pool *pool, berth_mpi_rank_info *own,
                                  berth_device_info *card) {
    berth_pool_info info = {.size = sizeof info};
    *card = (berth_device_info){.size = sizeof *card};
    REQUIRE(berth_pool_describe(pool, &info));
    if (berth_pool_context_count(pool)) REQUIRE(berth_pool_describe_context(pool, 0, card));
    snprintf(own->problem, sizeof own->problem, "%s", info.problem);
    snprintf(own->gpu_name, sizeof own->gpu_name, "%s", card->name);
    snprintf(own->gpu_uuid, sizeof own->gpu_uuid, "%s", card->uuid);
    own->threads = info.threads;
    own->available_bytes = card->available_bytes;
    return BERTH_OK;
}

/* Leaves in `own` all that berth may hold of the card, and in `limit_bytes` the user's limit. */
static berth_status try_card(binding *self, berth_pool **trial) {
    berth_device_info card;
    REQUIRE(berth_config_set(self->config, option_names[LOG], "off"));
    REQUIRE(berth_config_set(self->config, option_names[TRACE], ""));
    REQUIRE(choose_card(self));
    REQUIRE(berth_pool_create(self->config, trial));
    REQUIRE(describe_pool(*trial, &self->own, &card));
    self->limit_bytes = card.available_bytes;
    char fraction[OPTION_CAPACITY];
    REQUIRE(berth_config_get(self->config, "MEMORY_FRACTION", fraction, sizeof fraction));
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain) return refuse_host_memory("a locale");
    self->own.available_bytes =
        (uint64_t)(strtod_l(fraction, NULL, plain) * (double)card.free_bytes);
    freelocale(plain);
    return BERTH_OK;
}

static bool is_on_same_card(const berth_mpi_rank_info *one, const berth_mpi_rank_info *other) {
    return one->gpu_uuid[0] && one->first_on_host == other->first_on_host &&
           strcmp(one->gpu_uuid, other->gpu_uuid) == 0;
}

/* Collective. */
static berth_status compare_notes(binding *self, berth_status status) {
    berth_mpi_job *job = self->job;
    REQUIRE(berth_mpi_agree(job, status));
    MPI_Allgather(&self->own, sizeof self->own, MPI_BYTE, job->ranks, sizeof self->own, MPI_BYTE,
                  job->communicator);
    return BERTH_OK;
}

static berth_status share_card(binding *self) {
    const berth_mpi_job *job = self->job;
    uint64_t card_bytes = UINT64_MAX, sharers = 0;
    for (const berth_mpi_rank_info *other = job->ranks; other < job->ranks + job->rank_count;
         other++) {
        if (!is_on_same_card(&self->own, other)) continue;
        sharers++;
        if (other->available_bytes < card_bytes) card_bytes = other->available_bytes;
    }
    /* A rank whose card was refused has no share of it, even if the card opens now. */
    uint64_t share_bytes = sharers ? card_bytes / sharers : 0;
    if (share_bytes > self->limit_bytes) share_bytes = self->limit_bytes;
    self->own.sharers = (int)sharers;
    return set_number(self, MEMORY_LIMIT, share_bytes ? share_bytes : 1);
}

/* Collective. Each core counts for 1 / the ranks that may run on it. */
static int share_of_threads(const binding *self) {
    cpu_set_t mask;
    bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
    int own[CPU_SETSIZE], users[CPU_SETSIZE], cores = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) own[core] = !known || CPU_ISSET(core, &mask);
    MPI_Allreduce(own, users, CPU_SETSIZE, MPI_INT, MPI_SUM, self->host);
    double share = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        cores += own[core];
        if (own[core]) share += 1.0 / users[core];
    }
    const double rounding = 1e-9;
    int threads = (int)(self->own.threads * share / cores + rounding);
    return threads > 1 ? threads : 1;
}

/* Several ranks cannot write one file. */
static berth_status name_trace(binding *self) {
    const char *given = self->given[TRACE];
    char name[OPTION_CAPACITY + sizeof ".-2147483648"];
    snprintf(name, sizeof name, "%s.%d", given, self->job->rank);
    return berth_config_set(self->config, option_names[TRACE],
                            given[0] && self->job->rank_count > 1 ? name : given);
}

static berth_status start_runtime(binding *self, int threads) {
    bool divides = threads < self->own.threads && strcasecmp(self->given[THREADS], "auto") == 0;
    if (divides) REQUIRE(set_number(self, THREADS, (uint64_t)threads));
    REQUIRE(share_card(self));
    REQUIRE(berth_config_set(self->config, option_names[LOG], self->given[LOG]));
    REQUIRE(name_trace(self));
    REQUIRE(berth_runtime_create(self->config, &self->job->runtime));
    berth_device_info card;
    REQUIRE(describe_pool(berth_runtime_pool(self->job->runtime), &self->own, &card));
    if (!card.uuid[0]) self->own.sharers = 0;
    return BERTH_OK;
}

/* Collective. */
static void join_host(binding *self) {
    const berth_mpi_job *job = self->job;
    MPI_Comm_split_type(job->communicator, MPI_COMM_TYPE_SHARED, job->rank, MPI_INFO_NULL,
                        &self->host);
    MPI_Comm_rank(self->host, &self->rank_on_host);
    MPI_Allreduce(&job->rank, &self->own.first_on_host, 1, MPI_INT, MPI_MIN, self->host);
    gethostname(self->own.host, sizeof self->own.host - 1);
}

static berth_status note_options(binding *self) {
    for (int i = 0; i < BOUND_OPTIONS; i++)
        REQUIRE(berth_config_get(self->config, option_names[i], self->given[i], OPTION_CAPACITY));
    return BERTH_OK;
}

berth_status job_bind(berth_mpi_job *job, berth_config *config) {
    binding self = {.job = job, .config = config, .own.size = sizeof self.own};
    REQUIRE(berth_mpi_agree(job, note_options(&self)));
    join_host(&self);
    berth_pool *trial = NULL;
    berth_status status = compare_notes(&self, try_card(&self, &trial));
    berth_pool_destroy(trial);
    if (status == BERTH_OK)
        status = compare_notes(&self, start_runtime(&self, share_of_threads(&self)));
    MPI_Comm_free(&self.host);
    return status;
}
