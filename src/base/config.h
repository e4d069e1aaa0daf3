/* The options, parsed. The table that defines them is in options.c. */
#pragma once

#include <berth/config.h>
#include <stdbool.h>

enum { MAX_CONTEXTS = 32, MAX_LANES = 8, OPTION_COUNT = 22, OPTION_TEXT_CAPACITY = 1024 };

/* Each follows the order of the words that its option accepts. */
enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_SIM, BACKEND_NONE };
enum { POLICY_COST, POLICY_BUDGET };
enum { FORCE_NONE, FORCE_GPU, FORCE_CPU };
enum { LOG_OFF, LOG_WARN, LOG_INFO, LOG_DEBUG };
enum { SOLVE_AUTO, SOLVE_QR };
enum { FUSE_AUTO, FUSE_INTERPRET, FUSE_OFF };

typedef enum fault_kind {
    FAULT_ALLOC,
    FAULT_PIN,
    FAULT_COPY,
    FAULT_KERNEL,
    FAULT_LOST,
    FAULT_PEER,
    FAULT_KINDS
} fault_kind;

typedef struct fault_list {
    int count;
    struct fault {
        fault_kind kind;
        uint64_t call; /* from 1 */
        bool onwards;
    } items[MAX_CONTEXTS];
} fault_list;

typedef struct size_list {
    int count;
    uint64_t bytes[MAX_CONTEXTS];
} size_list;

typedef struct device_list {
    int count; /* 0 means all, unless by_local_rank */
    bool by_local_rank;
    char names[MAX_CONTEXTS][48]; /* an ordinal, or the start of a UUID */
} device_list;

struct berth_config {
    int backend, policy, force, log, solve, fuse;
    bool stats, peer, deterministic;
    int max_gpus, threads, workers, lanes, max_pending; /* -1 where left to berth */
    double memory_fraction;
    uint64_t memory_limit_bytes;
    device_list devices;
    size_list sim_devices;
    fault_list sim_faults;
    char trace[OPTION_TEXT_CAPACITY], cache_dir[OPTION_TEXT_CAPACITY];
    char blas_library[OPTION_TEXT_CAPACITY];

    char as_set[OPTION_COUNT][OPTION_TEXT_CAPACITY];
    berth_log_fn logger;
    void *logger_user;
    berth_interrupt_fn interrupt_check;
    void *interrupt_user;
};

/* Fills `out` from `given`, or from the defaults and the environment if that is NULL, and settles
 * the number of threads. */
berth_status config_resolve(const berth_config *given, berth_config *out);

/* The value of an environment variable; NULL if it is not set. */
const char *environment_value(const char *name);

/* Sets the option at `index` in the table. On failure `config` is as it was. */
berth_status option_set(berth_config *config, int index, const char *value);
