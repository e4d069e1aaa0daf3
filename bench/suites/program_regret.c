/* How much `cost` loses against the better forced place in whole programs. */
#include "suites/cell.h"
#include "suites/programs.h"
#include "suites/suites.h"

#define PROGRAM_BUDGET_SECONDS 0.15

static void run_program(const placements *places, const operation *program,
                        const shape_list *shapes, double first_target) {
    for (int i = 0; i < shapes->count; i++) {
        cell c = {.job = job_on(program, shapes->items[i])};
        c.job.row_major = c.job.is_program = true;
        if (!cell_measure(places, PROGRAM_BUDGET_SECONDS, &c)) continue;
        row outcome = cell_row(places->scope, &c, BY_COST, i == 0 ? first_target : 0);
        outcome.job = c.job;
        outcome.note = make_label("%s; budget %.2fx", outcome.note.text,
                                  regret_among(c.times, BY_BUDGET, REGRET_ALLOWANCE_SECONDS));
        report_row(places->scope, outcome);
    }
}

void suite_programs(bench *run) {
    static const shape_list ridge_shapes = {2, {{2000, 50}, {500000, 500}}};
    static const shape_list covariance_shapes = {2, {{2000, 50}, {200000, 256}}};
    static const shape_list mixed_sizes = {1, {{2048, 2048}}};
    scope s = scope_open(run);
    placements places = placements_create(&s, true);
    run_program(&places, &ridge_program, given_or(&run->options.shapes, &ridge_shapes), 0);
    run_program(&places, &covariance_program, given_or(&run->options.shapes, &covariance_shapes),
                0);
    run_program(&places, &mixed_program, given_or(&run->options.squares, &mixed_sizes), 0);
    scope_close(&s);
}
