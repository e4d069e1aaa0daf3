/* What a report holds, for its two writers: the table and the JSON. */
#ifndef BERTH_BENCH_RESULTS_H
#define BERTH_BENCH_RESULTS_H

#include "harness/report.h"

typedef enum verdict { UNJUDGED, MET, SHORT, SIMULATED, FAILED } verdict;

typedef struct result {
    struct result *next;
    const char *suite;
    bool is_cell;
    cell cell;
    row row; /* its figure is NaN if a time it needs is missing */
    verdict verdict;
    char error[256];
} result;

void table_print_heading(const bench *run);
void table_print_row(const result *r, int worst_of);
void table_print_cell(const result *r);

/* Writes the file named by --json. On failure it returns false, with errno set. */
bool json_write_results(const bench *run, const result *first);

const char *verdict_name(verdict v);

#endif
