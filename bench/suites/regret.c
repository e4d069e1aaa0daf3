#include "suites/regret.h"

#include <math.h>
#include <stdlib.h>

static row ratio_row(const scope *s, label name, double ratio, double target) {
    bool has_gpu = s->run->hardware.contexts > 0;
    return (row){.name = name,
                 .on_gpu = has_gpu,
                 .measure = MEASURE_RATIO,
                 .figure = ratio,
                 .target = has_gpu ? target : 0};
}

row regret_row(const scope *s, label name, const timing *times, placement policy,
               double allowance_seconds, double target) {
    placement better = better_forced_place(times);
    row made = ratio_row(s, name, regret(times[policy], times[better], allowance_seconds), target);
    made.berth = times[policy];
    made.baseline = times[better];
    made.baseline_name = make_label(better == ON_GPU ? "GPU" : "CPU");
    return made;
}

static double mean_regret(const row *rows, int count, double allowance_seconds) {
    double logarithms = 0;
    for (int i = 0; i < count; i++) {
        logarithms += log(regret(rows[i].berth, rows[i].baseline, allowance_seconds));
    }
    return exp(logarithms / count);
}

static int worst_first(const void *left, const void *right) {
    double difference = ((const row *)right)->figure - ((const row *)left)->figure;
    return (difference > 0) - (difference < 0);
}

void report_regrets(const scope *s, row *rows, int count, regret_summary how) {
    if (count == 0) return;
    row mean = ratio_row(s, make_label("%s: mean regret of %d cells", how.title, count),
                         mean_regret(rows, count, how.allowance_seconds), how.mean_target);
    if (how.allowance_seconds > 0) {
        mean.note = make_label("%.3f with no allowance", mean_regret(rows, count, 0));
    }
    report_row(s, mean);
    qsort(rows, (size_t)count, sizeof(row), worst_first);
    for (int i = 0; i < how.worst_shown && i < count; i++) {
        row worst = rows[i];
        worst.name =
            make_label("%s%s %s", how.worst_prefix, i == 0 ? "worst:" : " next:", worst.name.text);
        worst.target = i == 0 && worst.on_gpu ? how.worst_target : 0;
        report_row(s, worst);
    }
}
