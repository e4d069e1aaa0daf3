#include "plan/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    MAX_ENTRIES = 32768,
    MOST_BLIND_TRIALS = 4,
    STEADY_OCTAVE = -13, /* from about 100 us, launching no longer dominates */
    NEIGHBOURS = 4 /* how many doublings away a broad entry is still better than the formula */
};

/* Two steps to each doubling. */
static uint64_t half_octave(int64_t size) {
    if (size < 2) return 0;
    int octave = 63 - __builtin_clzll((uint64_t)size);
    return 2 * (uint64_t)octave + (uint64_t)(size >> (octave - 1) & 1);
}

static uint64_t family_key(const processor *who, const estimate *work) {
    return hash_mix(text_hash(TEXT_HASH_START ^ who->id, work->family),
                    2U * work->dtype + work->foreign);
}

static uint64_t shape_key(uint64_t family, const estimate *work) {
    uint64_t sizes = half_octave(work->extent[0]) | half_octave(work->extent[1]) << 8 |
                     half_octave(work->extent[2]) << 16;
    return hash_mix(family, sizes | (uint64_t)work->variant << 24);
}

static uint64_t broad_key(uint64_t family, int octave) {
    return hash_mix(~family, (uint64_t)octave);
}

static model_entry *find(const cost_model *model, uint64_t key) {
    model_entry *entry;
    HASH_FIND_BYHASHVALUE(hh, model->entries, &key, sizeof key, (unsigned)key, entry);
    return entry;
}

static model_entry *find_or_add(cost_model *model, uint64_t key) {
    model_entry *entry = find(model, key);
    if (entry || HASH_COUNT(model->entries) >= MAX_ENTRIES) return entry;
    entry = calloc(1, sizeof *entry);
    if (!entry) return NULL;
    entry->key = key;
    HASH_ADD_BYHASHVALUE(hh, model->entries, key, sizeof key, (unsigned)key, entry);
    if (entry->hh.tbl) return entry;
    free(entry);
    return NULL;
}

static bool is_measured(const model_entry *entry) { return entry && entry->sample_count; }

static double broad_ratio(const cost_model *model, uint64_t family, int octave) {
    for (int distance = 0; distance <= NEIGHBOURS; distance++) {
        const model_entry *below = find(model, broad_key(family, octave - distance));
        const model_entry *above = find(model, broad_key(family, octave + distance));
        bool has_below = is_measured(below), has_above = is_measured(above);
        if (has_below && has_above) return sqrtf(below->ratio * above->ratio);
        if (has_below || has_above) return has_below ? below->ratio : above->ratio;
    }
    /* Work longer than any that was measured runs at the rate of the longest, if that was steady.
     */
    for (int shorter = octave - NEIGHBOURS - 1; shorter >= STEADY_OCTAVE; shorter--) {
        const model_entry *below = find(model, broad_key(family, shorter));
        if (is_measured(below)) return below->ratio;
    }
    return 1;
}

prediction model_predict(const cost_model *model, const processor *who, const estimate *work) {
    uint64_t family = family_key(who, work), key = shape_key(family, work);
    double formula = formula_seconds(who, work);
    model_entry *shape = find(model, key);
    double ratio = is_measured(shape) ? shape->ratio
                   : model->entries   ? broad_ratio(model, family, ilogb(formula))
                                      : 1;
    return (prediction){ratio * formula, formula, key, shape};
}

prediction model_predict_end_to_end(const cost_model *model, const processor *link,
                                    const prediction *run, uint64_t up_bytes, uint64_t down_bytes,
                                    double by_parts_seconds) {
    estimate copies = copy_estimate(false, up_bytes + down_bytes);
    uint64_t key =
        hash_mix(run->key, half_octave((int64_t)up_bytes) | half_octave((int64_t)down_bytes) << 8);
    double formula = run->formula_seconds + formula_seconds(link, &copies);
    model_entry *entry = find(model, key);
    return (prediction){is_measured(entry) ? entry->ratio * formula : by_parts_seconds, formula,
                        key, entry};
}

/* The least, or else the lower median, since noise only ever adds time. */
static float typical(const float *samples, uint32_t count, bool takes_least) {
    float sorted[MODEL_SAMPLES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = i;
        for (; at && sorted[at - 1] > samples[i]; at--) sorted[at] = sorted[at - 1];
        sorted[at] = samples[i];
    }
    return sorted[takes_least ? 0 : (count - 1) / 2];
}

static void add_sample(model_entry *entry, double ratio, bool known_warm, bool is_steady) {
    entry->blind_trials = 0;
    if (entry->warm || known_warm) {
        entry->samples[entry->sample_count++ % MODEL_SAMPLES] = entry->news = (float)ratio;
        if (entry->sample_count == 2 * MODEL_SAMPLES) entry->sample_count = MODEL_SAMPLES;
        entry->ratio = typical(
            entry->samples,
            entry->sample_count < MODEL_SAMPLES ? entry->sample_count : MODEL_SAMPLES, is_steady);
    }
    entry->warm = true;
}

model_entry *model_entry_for(cost_model *model, uint64_t key) {
    return key ? find_or_add(model, key) : NULL;
}

uint32_t model_count_run(model_entry *entry, bool is_trial) {
    /* No end-to-end time is measured while other work runs. A belief that trials cannot test is let
     * go. */
    if (is_trial && ++entry->blind_trials > MOST_BLIND_TRIALS) entry->sample_count = 0;
    entry->warming = is_trial && entry->passed_over && !entry->warming;
    if (entry->warming) entry->warm = false;
    entry->news = 0;
    entry->passed_over = 0;
    return entry->runs++;
}

void model_learn_end_to_end(cost_model *model, uint64_t key, double formula, double seconds) {
    model_entry *entry = seconds > 0 && formula > 0 ? find_or_add(model, key) : NULL;
    if (entry) add_sample(entry, seconds / formula, false, false);
}

void model_learn(cost_model *model, const processor *who, const estimate *work, double seconds,
                 bool known_warm) {
    double formula = formula_seconds(who, work);
    if (!(seconds > 0 && formula > 0)) return;
    uint64_t family = family_key(who, work);
    model_entry *shape = find_or_add(model, shape_key(family, work));
    model_entry *broad = find_or_add(model, broad_key(family, ilogb(formula)));
    /* A shape's cold run may load kernels, which takes far longer than the family ever does. */
    bool shape_is_cold = shape && !shape->warm && !known_warm;
    if (broad && !(shape_is_cold && (broad->sample_count || seconds > 8 * formula)))
        add_sample(broad, seconds / formula, known_warm || !shape_is_cold, false);
    if (!shape) return;
    add_sample(shape, seconds / formula, known_warm, who->is_steady);
    if (!shape->family[0]) snprintf(shape->family, sizeof shape->family, "%s", work->family);
    shape->processor_id = who->id;
    shape->work = *work;
    shape->work.family = shape->family;
    shape->formula_seconds = formula;
}

void model_clear(cost_model *model) {
    model_entry *entry = model->entries, *following;
    HASH_CLEAR(hh, model->entries);
    for (; entry; entry = following) {
        following = entry->hh.next;
        free(entry);
    }
}
