/* The cost model: the formula, corrected by what has been measured.
 *
 * A correction is the median of the last few ratios of measured to formula time. It is kept for
 * each shape, and more broadly for each family and order of magnitude, which serves shapes not yet
 * seen. A GPU's kernels are steady, but their timing takes in any stall of the thread that launches
 * them, so for one shape there it is the least.
 *
 * A run on a GPU and its copies from and to the host overlap and wait for each other in ways that
 * no formula has. So each shape is also timed from end to end, copies included.
 */
#pragma once

#include <uthash.h>

#include "plan/machine.h"

enum { MODEL_SAMPLES = 5 };

typedef struct model_entry {
    uint64_t key;
    float ratio, samples[MODEL_SAMPLES];
    float news; /* the last sample, until the shape is next placed here; else 0 */
    uint32_t sample_count;
    bool warm;             /* the first, cold measurement has been thrown away */
    bool warming;          /* the last run was a trial after a pause, and so cold again */
    uint32_t blind_trials; /* since the last measurement */
    uint32_t runs;         /* how often the shape was placed here */
    uint32_t passed_over;  /* and how often elsewhere, since it last was */
    /* The last shape measured, for saving. `family` is empty in a broad or an end-to-end entry. */
    uint64_t processor_id;
    char family[FAMILY_CAPACITY];
    estimate work;
    double formula_seconds;
    UT_hash_handle hh;
} model_entry;

/* All zeros is an empty model. It has no lock of its own. */
typedef struct cost_model {
    model_entry *entries;
} cost_model;

typedef struct prediction {
    double seconds, formula_seconds;
    uint64_t key;
    model_entry *entry; /* the one with that key, if there is one yet */
} prediction;

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

prediction model_predict(const cost_model *model, const processor *who, const estimate *work);

/* Takes in a measurement. Unless it is `known_warm`, the first of its kind is ignored. */
void model_learn(cost_model *model, const processor *who, const estimate *work, double seconds,
                 bool known_warm);

/* `run` with its copies. Until that has been measured it takes `by_parts_seconds`. */
prediction model_predict_end_to_end(const cost_model *model, const processor *link,
                                    const prediction *run, uint64_t up_bytes, uint64_t down_bytes,
                                    double by_parts_seconds);
void model_learn_end_to_end(cost_model *model, uint64_t key, double formula, double seconds);

/* The entry with a prediction's key, made if need be; NULL for 0, or if there is no room for it. */
model_entry *model_entry_for(cost_model *model, uint64_t key);

/* Counts a placement, and returns how many there were before it. */
uint32_t model_count_run(model_entry *entry, bool is_trial);

void model_clear(cost_model *model);
