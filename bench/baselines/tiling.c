#include "baselines/tiling.h"

#include "harness/report.h"

enum { MOST_TILES_A_SIDE = 4 };

typedef struct search {
    const char *library;
    tiling_timer *time_with;
    void *state;
    tiling best;
    timing best_time;
} search;

static void try_tiling(search *self, tiling settings) {
    report_progress(make_label("%s with tiles of %d", self->library, settings.tile));
    timing time = self->time_with(self->state, settings);
    if (time.samples == 0) return;
    if (self->best_time.samples > 0 && self->best_time.median_seconds <= time.median_seconds)
        return;
    self->best = settings;
    self->best_time = time;
}

timing best_tiled_time(const char *library, int64_t n, tiling_timer *time_with, void *state,
                       label *note) {
    search self = {library, time_with, state, .best = {.tile = (int)n}};
    for (int tiles = 1; tiles <= MOST_TILES_A_SIDE; tiles *= 2) {
        try_tiling(&self, (tiling){.tile = (int)((n + tiles - 1) / tiles), .pin = true});
    }
    try_tiling(&self, (tiling){.tile = self.best.tile, .pin = false});
    *note = self.best_time.samples > 0
                ? make_label("tile %d%s", self.best.tile, self.best.pin ? ", pinned" : "")
                : make_label("%s did not run on the GPU", library);
    return self.best_time;
}
