/* The time of a step as X grows past a fixed memory limit, for plot.py. */
#include <inttypes.h>
#include <math.h>

#include "suites/limit.h"
#include "suites/pieces.h"
#include "suites/settled.h"

/* X over the limit. The two beside 1 leave no doubt on which side of it they are. */
static const double sizes[] = {0.25, 0.5, 0.95, 1.05, 1.2, 1.5, 2, 3, SWEEP_REACH};

static const placement policies[] = {BY_COST, BY_BUDGET};
enum { POLICY_COUNT = COUNT_OF(policies) };

#define POINT_BUDGET_SECONDS 0.06

typedef struct sweep {
    berth_runtime *runtimes[POLICY_COUNT];
    int64_t limit_bytes;
} sweep;

static void time_policy(const scope *outer, const walk *original, const array *reference,
                        sweep_point point, timing on_cpu) {
    label name = make_label("sweep %" PRId64 "x%" PRId64 " %s", original->x.rows, original->x.cols,
                            placement_name(point.policy));
    report_progress(name);
    scope s = scope_within(outer);
    walk w = walk_vary(&s, original, &power_step);
    settled found;
    time_settled(&s, &w, 1, reference, POINT_BUDGET_SECONDS, &found);
    check_peak(&s, w.engine.runtime, point.limit_bytes);
    row outcome = settled_row(name, found, "CPU", on_cpu);
    outcome.point = point;
    report_row(&s, outcome);
    scope_close(&s);
}

static void time_size(const scope *outer, const sweep *all, const step_data *data, bool first) {
    scope s = scope_within(outer);
    sweep_point point = {.matrix_bytes = (int64_t)array_bytes(&data->x),
                         .limit_bytes = all->limit_bytes};
    walk walks[POLICY_COUNT];
    for (int i = 0; i < POLICY_COUNT; i++) {
        walks[i] = walk_wrap((engine){&s, all->runtimes[i], BERTH_AUTO}, data);
        /* `budget` pays no rent, so it is only the compiler that needs its steps. */
        if (first || policies[i] == BY_COST) move_to_gpu(&walks[i], &power_step);
    }
    if (first) wait_for_compiler(&s, NULL, 0, 0);

    array reference = settled_reference(&s, &power_step, data);
    walk forced = walk_wrap((engine){&s, s.run->runtime, BERTH_FORCE_CPU}, data);
    forced.step = &power_step;
    settled on_cpu;
    time_settled(&s, &forced, 1, &reference, POINT_BUDGET_SECONDS, &on_cpu);
    for (int i = 0; i < POLICY_COUNT; i++) {
        point.policy = policies[i];
        time_policy(&s, &walks[i], &reference, point, on_cpu.time);
    }
    scope_close(&s);
}

void sweep_across_limit(const scope *outer, const step_data *data, int64_t limit_bytes) {
    scope s = scope_within(outer);
    sweep all = {.limit_bytes = limit_bytes};
    for (int i = 0; i < POLICY_COUNT; i++) {
        all.runtimes[i] = first_card_runtime(&s, 1, limit_bytes, placement_name(policies[i]));
    }
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        int64_t rows = (int64_t)ceil((double)data->x.rows * sizes[i] / SWEEP_REACH);
        step_data leading = step_data_leading(data, rows);
        time_size(&s, &all, &leading, i == 0);
    }
    scope_close(&s);
}
