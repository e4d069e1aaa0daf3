#include "backend/cpu/grid.h"

#include "base/parallel.h"

typedef struct grid_job {
    grid cut;
    int64_t bands;
    region_body body;
    void *shared;
} grid_job;

static void run_region(void *shared, int64_t index) {
    const grid_job *job = shared;
    const grid *cut = &job->cut;
    int64_t row = index % job->bands * cut->region_rows,
            col = index / job->bands * cut->region_cols;
    job->body(job->shared, &(region){row, col, min_i64(cut->region_rows, cut->rows - row),
                                     min_i64(cut->region_cols, cut->cols - col)});
}

void grid_run(const cpu_lane *lane, grid cut, region_body body, void *shared) {
    grid_job job = {cut, divide_up(cut.rows, cut.region_rows), body, shared};
    parallel_for(lane->threads, job.bands * divide_up(cut.cols, cut.region_cols), run_region, &job);
}
