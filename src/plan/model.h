/* The cost model: the formula, corrected by what has been measured.
 *
 * A correction is the median of the last few ratios of measured to formula time. It is kept for
 * each shape, and more broadly for each family and order of magnitude, which serves shapes not yet
 * seen. */
#ifndef BERTH_PLAN_MODEL_H
#define BERTH_PLAN_MODEL_H

#include <uthash.h>

#include "plan/machine.h"

enum { MODEL_SAMPLES = 5, FAMILY_CAPACITY = 48 };

typedef struct model_entry {
    uint64_t key;
    float ratio, samples[MODEL_SAMPLES];
    uint32_t sample_count;
    bool warm;            /* the first, cold measurement has been thrown away */
    uint32_t runs;        /* how often the shape was placed here */
    uint32_t passed_over; /* and how often elsewhere, since it last was */
    /* The last shape measured, for saving. `family` is empty in a broad entry. */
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
    uint32_t runs, passed_over;
    model_entry *entry; /* the shape's, if it has one */
} prediction;

prediction model_predict(const cost_model *model, const processor *who, const estimate *work);

/* Takes in a measurement. Unless it is `known_warm`, the first of its kind is ignored. */
void model_learn(cost_model *model, const processor *who, const estimate *work, double seconds,
                 bool known_warm);

/* The shape's entry, made if need be; NULL if there is no room for it. */
model_entry *model_entry_for(cost_model *model, const processor *who, const estimate *work);

void model_clear(cost_model *model);

#endif
