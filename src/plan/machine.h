/* A description of a machine. The planner reads this, and never the machine itself. */
#pragma once

#include "plan/first_use.h"
#include "storage/storage.h"

/* Something that takes time: the CPU, a GPU, or the link to one. It is a team of like units. */
typedef struct processor {
    uint64_t id;           /* equal for equal hardware, so that measurements carry over */
    double launch_seconds; /* to start any work */
    double team_seconds;   /* more, to start all the units */
    double units;
    double unit_flops[2];  /* a second; float64, then float32 */
    double unit_bandwidth; /* bytes a second */
    double bandwidth;      /* of all the units together */
    bool is_steady;        /* the same work always takes as long, and the rest of a time is noise */
} processor;

/* What changes as a context is given work. */
typedef struct gpu_state {
    uint64_t room_bytes;
    double queue_seconds;
    routine_set loaded;
} gpu_state;

typedef struct gpu_description {
    processor chip, link;
    int card; /* contexts on one card do not speed each other up */
    uint64_t capacity_bytes;
    uint64_t leased_bytes; /* of that, what the engine's leases have reserved */
    first_use_prices first_use;
    gpu_state state;
} gpu_description;

typedef struct machine {
    processor cpu;
    double cpu_queue_seconds;
    bool started; /* if not, context 0 describes the GPU that starting is expected to find */
    place_set contexts;
    int next_in_turn; /* of contexts that are equally good, the first from here on is chosen */
    uint64_t budget_bytes;
    gpu_description gpus[MAX_CONTEXTS];
} machine;

enum { FAMILY_CAPACITY = 48 };

/* What an operation asks of whoever runs it. */
typedef struct estimate {
    const char *family; /* operations of a family are about as efficient as each other */
    bool foreign;       /* the family is the engine's, whatever it is called */
    uint32_t variant;   /* tells apart members that may differ */
    berth_dtype dtype;
    int64_t extent[3];
    double flops, bytes; /* bytes read and written */
    int launches;
    routine_kind routine; /* on a GPU */
} estimate;

/* Unlike fmax and fmin, these need no call. */
static inline double larger(double a, double b) { return a > b ? a : b; }
static inline double smaller(double a, double b) { return a < b ? a : b; }

static inline routine_set routine_bit(const estimate *work) {
    return routine_bit_of(work->routine, work->dtype);
}

/* Whether `later` has the turn rather than `earlier`, if the two contexts are equally good. */
static inline bool takes_turn_from(const machine *hardware, int earlier, int later) {
    return earlier < hardware->next_in_turn && later >= hardware->next_in_turn;
}

/* Those of `allowed` that exist, and can hold `least_bytes`. */
place_set places_with_room(const machine *hardware, place_set allowed, uint64_t least_bytes);

processor describe_cpu(int threads);
gpu_description describe_gpu(const berth_device_info *info, int threads);

/* Stands in for the GPUs until they have started. */
gpu_description describe_typical_gpu(int threads);

/* The time by the hardware's figures alone. */
double formula_seconds(const processor *who, const estimate *work);

estimate copy_estimate(bool to_host, uint64_t bytes);
bool is_copy_family(const char *family);
