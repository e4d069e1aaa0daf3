#include "suites/suites.h"

#include "baselines/baseline.h"

row compare_with(const work *w, contender berth, contender baseline, int batch, row outcome) {
    contender both[] = {berth, baseline};
    report_progress(outcome.name);
    if (baseline.skip_warm_up) {
        /* A baseline this slow runs once or twice, and may leave threads spinning: it goes last. */
        time_in_turns(w->scope, &both[0], 1, batch, ROW_BUDGET_SECONDS);
        time_in_turns(w->scope, &both[1], 1, batch, ROW_BUDGET_SECONDS);
    } else {
        time_in_turns(w->scope, both, COUNT_OF(both), batch, ROW_BUDGET_SECONDS);
    }
    work_check(w);
    baseline_check(&baseline);
    outcome.job = w->job;
    outcome.on_gpu = w->flags == BERTH_FORCE_GPU;
    outcome.berth = both[0].time;
    outcome.baseline = both[1].time;
    return outcome;
}
