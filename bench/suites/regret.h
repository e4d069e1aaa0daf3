/* Rows that say how much a policy loses against the better forced place. */
#ifndef BERTH_BENCH_REGRET_H
#define BERTH_BENCH_REGRET_H

#include "harness/report.h"

/* `times` has one for each placement. With no GPU there is no choice to judge, and so no target. */
row regret_row(const scope *s, label name, const timing *times, placement policy,
               double allowance_seconds, double target);

typedef struct regret_summary {
    const char *title;        /* of the mean */
    const char *worst_prefix; /* of the worst rows */
    double allowance_seconds;
    double mean_target, worst_target;
    int worst_shown;
} regret_summary;

/* Reports the geometric mean of rows from regret_row, and the worst of them. It sorts `rows`. */
void report_regrets(const scope *s, row *rows, int count, regret_summary how);

#endif
