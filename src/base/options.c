/* The option table, and a parser for each kind of value. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/config.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"

typedef struct option option;

/* Stores `text` in `field` and returns true, or leaves the field alone. May overwrite `text`. */
typedef bool (*option_parser)(const option *row, char *text, void *field);

struct option {
    const char *name, *fallback, *accepts, *meaning;
    option_parser parse;
    size_t offset;
    int least, most;
};

static char *trim(char *text) {
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length && strchr(spaces, text[length - 1])) text[--length] = '\0';
    return text;
}

/* The position of `word` in a list such as "a, b, c", or -1. */
static int word_index(const char *list, const char *word) {
    char words[128], *rest = words;
    snprintf(words, sizeof words, "%s", list);
    for (int index = 0; rest; index++)
        if (same_word(trim(strsep(&rest, ",")), word)) return index;
    return -1;
}

static bool parse_word(const option *row, char *text, void *field) {
    int index = word_index(row->accepts, text);
    if (index >= 0) *(int *)field = index;
    return index >= 0;
}

static bool parse_switch(const option *row, char *text, void *field) {
    (void)row;
    int index = word_index("0, 1, off, on, no, yes, false, true", text);
    if (index >= 0) *(bool *)field = index % 2;
    return index >= 0;
}

static bool parse_number(const option *row, char *text, void *field) {
    uint64_t number;
    if (parse_count(text, &number)) {
        if (number < (uint64_t)row->least || number > (uint64_t)row->most) return false;
        *(int *)field = (int)number;
        return true;
    }
    if (!same_word(text, row->fallback)) return false;
    *(int *)field = -1;
    return true;
}

static bool parse_fraction(const option *row, char *text, void *field) {
    (void)row;
    double fraction;
    if (!parse_decimal(text, &fraction) || !(fraction > 0 && fraction <= 1)) return false;
    *(double *)field = fraction;
    return true;
}

static bool parse_limit(const option *row, char *text, void *field) {
    uint64_t bytes = UINT64_MAX;
    if (!same_word(text, row->fallback) && (!parse_size(text, &bytes) || bytes == 0)) return false;
    *(uint64_t *)field = bytes;
    return true;
}

static bool parse_path(const option *row, char *text, void *field) {
    (void)row;
    memcpy(field, text, strlen(text) + 1);
    return true;
}

static bool parse_sizes(const option *row, char *text, void *field) {
    (void)row;
    size_list list = {0};
    while (text)
        if (list.count == MAX_CONTEXTS ||
            !parse_size(trim(strsep(&text, ",")), &list.bytes[list.count++]))
            return false;
    *(size_list *)field = list;
    return true;
}

static bool parse_devices(const option *row, char *text, void *field) {
    device_list list = {.by_local_rank = same_word(text, "local-rank")};
    if (list.by_local_rank || same_word(text, row->fallback)) text = NULL;
    while (text) {
        const char *name = trim(strsep(&text, ","));
        uint64_t ordinal;
        bool is_uuid =
            (starts_with_word(name, "GPU-") || starts_with_word(name, "MIG-")) && name[4];
        if (!is_uuid && !parse_count(name, &ordinal)) return false;
        if (list.count == MAX_CONTEXTS || strlen(name) >= sizeof list.names[0]) return false;
        memcpy(list.names[list.count++], name, strlen(name) + 1);
    }
    *(device_list *)field = list;
    return true;
}

static bool parse_fault(char *text, struct fault *out) {
    int kind = word_index("alloc, pin, copy, kernel, lost, peer", trim(strsep(&text, ":")));
    if (kind < 0 || !text) return false;
    out->kind = (fault_kind)kind;
    char *call = trim(strsep(&text, "+"));
    out->onwards = text != NULL;
    return (!text || !*trim(text)) && parse_count(call, &out->call) && out->call > 0;
}

static bool parse_faults(const option *row, char *text, void *field) {
    fault_list list = {0};
    if (same_word(text, row->fallback)) text = NULL;
    while (text)
        if (list.count == COUNT_OF(list.items) ||
            !parse_fault(strsep(&text, ","), &list.items[list.count++]))
            return false;
    *(fault_list *)field = list;
    return true;
}

#define FIELD(name) .offset = offsetof(berth_config, name)

static const option options[] = {
    {"BACKEND", "auto", "auto, cuda, sim, none",
     "Which GPUs to use. With cuda, finding none draws a warning; none never touches one.",
     parse_word, FIELD(backend)},
    {"DEVICES", "all", "all, local-rank, or a list of ordinals or UUIDs such as 0,2",
     "The cards to use. One named twice gives two contexts, which split its memory.", parse_devices,
     FIELD(devices)},
    {"MAX_GPUS", "all", "all, or a number", "The most contexts this process may take.",
     parse_number, FIELD(max_gpus), 0, INT_MAX},
    {"POLICY", "cost", "cost, budget",
     "Place by the earliest predicted finish, or on a GPU whenever the estimate is below the "
     "budget.",
     parse_word, FIELD(policy)},
    {"FORCE", "none", "none, gpu, cpu", "Overrides the policy for calls that carry no flag.",
     parse_word, FIELD(force)},
    {"MEMORY_FRACTION", "0.9", "a number above 0 and at most 1",
     "The share of a card's free memory that berth may hold.", parse_fraction,
     FIELD(memory_fraction)},
    {"MEMORY_LIMIT", "none", "none, or a size such as 512M or 1.5GiB",
     "The most memory berth may hold on each context.", parse_limit, FIELD(memory_limit_bytes)},
    {"SIM_DEVICES", "16G", "a list of sizes such as 80G,40G",
     "The free memory of each simulated GPU.", parse_sizes, FIELD(sim_devices)},
    {"SIM_FAULTS", "none",
     "none, or a list of KIND:N or KIND:N+, where KIND is alloc, pin, copy, kernel, lost or peer",
     "Fails the Nth simulated call of a kind, or with + every one from then on.", parse_faults,
     FIELD(sim_faults)},
    {"LOG", "warn", "off, warn, info, debug", "How much to log; debug tells of every operation.",
     parse_word, FIELD(log)},
    {"STATS", "0", "0, 1", "Logs a summary when the runtime ends.", parse_switch, FIELD(stats)},
    {"TRACE", "", "a file name", "Writes a timeline that Perfetto opens.", parse_path,
     FIELD(trace)},
    {"THREADS", "auto", "auto, or 1 to 1024",
     "Threads for berth's CPU kernels and copies; auto follows the affinity mask and the cgroup.",
     parse_number, FIELD(threads), 1, 1024},
    {"WORKERS", "4", "1 to 64", "The most worker threads for the CPU, and for each context.",
     parse_number, FIELD(workers), 1, 64},
    {"LANES", "4", "1 to 8", "Streams, and so leases, of each context.", parse_number, FIELD(lanes),
     1, MAX_LANES},
    {"MAX_PENDING", "4096", "a number above 0",
     "How many operations may wait to be launched before submitting blocks.", parse_number,
     FIELD(max_pending), 1, INT_MAX},
    {"PEER", "on", "on, off", "Whether GPUs may copy to each other directly.", parse_switch,
     FIELD(peer)},
    {"SOLVE", "auto", "auto, qr", "With qr, a solve never tries the Cholesky method.", parse_word,
     FIELD(solve)},
    {"DETERMINISTIC", "0", "0, 1",
     "Makes the same choices, and so gives the same bits, in every run of a program.", parse_switch,
     FIELD(deterministic)},
    {"CACHE_DIR", "", "a folder", "Where calibrations are kept, if not in $XDG_CACHE_HOME/berth.",
     parse_path, FIELD(cache_dir)},
    {"BLAS_LIBRARY", "", "a shared library", "The CPU's BLAS and LAPACK, if not OpenBLAS.",
     parse_path, FIELD(blas_library)},
    {"FUSE", "auto", "auto, interpret, off",
     "Whether calls are fused into fewer kernels; with interpret, none is compiled for a GPU.",
     parse_word, FIELD(fuse)},
};
_Static_assert(COUNT_OF(options) == OPTION_COUNT, "OPTION_COUNT is the number of rows");

berth_status option_set(berth_config *config, int index, const char *value) {
    const option *row = &options[index];
    char copy[OPTION_TEXT_CAPACITY], scratch[OPTION_TEXT_CAPACITY];
    if (strlen(value) >= sizeof copy)
        return fail(BERTH_ERR_CONFIG, "BERTH_%s is longer than %d bytes; it accepts %s", row->name,
                    OPTION_TEXT_CAPACITY - 1, row->accepts);
    memcpy(copy, value, strlen(value) + 1);
    const char *text = trim(copy);
    if (!*text) text = row->fallback;
    memcpy(scratch, text, strlen(text) + 1);
    if (!row->parse(row, scratch, (char *)config + row->offset))
        return fail(BERTH_ERR_CONFIG, "BERTH_%s is '%.200s'; it accepts %s", row->name, text,
                    row->accepts);
    memcpy(config->as_set[index], text, strlen(text) + 1);
    return BERTH_OK;
}

static const option *row_at(int index) {
    static const option past_the_end;
    return index >= 0 && index < OPTION_COUNT ? &options[index] : &past_the_end;
}

const char *berth_option_name(int index) { return row_at(index)->name; }
const char *berth_option_default(int index) { return row_at(index)->fallback; }
const char *berth_option_accepts(int index) { return row_at(index)->accepts; }
const char *berth_option_meaning(int index) { return row_at(index)->meaning; }
