#include "backend/cuda/launch.cuh"
#include "backend/cuda/layout.cuh"
#include "backend/cuda/reducers.cuh"

namespace {

/* A row of this many columns is staged: a thread by itself would have too few loads in flight. */
constexpr int MOST_STAGED_COLS = 32;

/* A staged group takes up to this many batches, and a thread then reduces twice as many. That
 * spreads the cost of starting and of merging, which on rows of 33 to 257 is otherwise a third. */
constexpr int STAGED_BATCHES = 3, STAGED_SHARES = 2, MOST_STAGED_BYTES = 48 << 10;

/* For the same reason fewer threads go down a column until each has this many batches, for as long
 * as they still read a whole sector of memory together. */
constexpr int COLUMN_BATCHES = 4, SECTOR_BYTES = 32;

/* Under this, there is too little to fill a GPU, and short threads matter most. */
constexpr int64_t SMALL_ELEMENTS = 1 << 20;

/* More groups than the GPU holds at once even out the ends, if each has this many batches. */
constexpr int MOST_WAVES = 8, WAVE_BATCHES = 16;

/* In a reduction of everything, the walk is along the longer side, or any this long. */
constexpr int64_t LONG_WALK = 4096;

/* Narrower bands read too many sectors twice. Longer columns fill their groups well enough. */
constexpr int LEAST_BAND_BYTES = 192, MOST_BANDED_ROWS = 4 * GROUP_THREADS;
constexpr double WORTHWHILE_FILLING = 0.03;

int groups_resident(int threads, int room) {
    return room / WARP_THREADS / int(ceil_div(threads, WARP_THREADS));
}

/* The columns of a group that has whole ones: what keeps the most threads at work. */
int columns_in_group(int rows) {
    if (rows <= WARP_THREADS) return GROUP_THREADS / rows;
    auto at_work = [&](int cols) {
        int threads = rows * cols;
        return threads *
               (groups_resident(threads, LIGHT_THREADS) + groups_resident(threads, HEAVY_THREADS));
    };
    int best = int(ceil_div(GROUP_THREADS / 2, rows));
    for (int cols = best + 1; rows * cols <= MOST_SWEEP_THREADS; cols++) {
        if (at_work(cols) >= at_work(best)) best = cols;
    }
    return best;
}

/* A reduction that merges along the walk need not have whole columns in a group. Bands of rows let
 * it fill whole groups, which counts where the arithmetic takes longer than the memory. */
int rows_in_band(const sweep_shape &shape) {
    int best = 0;
    double best_filling = 0;
    for (int64_t bands = ceil_div(shape.rows, GROUP_THREADS);; bands++) {
        int width = int(ceil_div(shape.rows, bands));
        if (best && width * shape.element_bytes < LEAST_BAND_BYTES) return best;
        double filling =
            double(shape.rows * (GROUP_THREADS / width)) / double(bands * GROUP_THREADS);
        if (filling > best_filling + WORTHWHILE_FILLING) {
            best = width;
            best_filling = filling;
        }
    }
}

void walk_across(const sweep_shape &shape, int multiprocessors, sweep_job *job) {
    job->fixed_length = shape.rows;
    job->walk_length = shape.cols;
    job->walk_is_minor = false;
    if (shape.reducer && job->results != ON_WALK && shape.rows <= MOST_BANDED_ROWS) {
        job->width = rows_in_band(shape);
        job->depth = GROUP_THREADS / job->width;
        return;
    }
    if (shape.rows <= MOST_SWEEP_THREADS) {
        job->width = int(shape.rows);
        job->depth = columns_in_group(job->width);
        return;
    }
    int64_t bands = ceil_div(shape.rows, GROUP_THREADS), batch = BATCH_BYTES / shape.element_bytes;
    job->width = int(ceil_div(shape.rows, bands * WARP_THREADS)) * WARP_THREADS;
    job->depth = 1;
    while (shape.reducer && job->width % (2 * WARP_THREADS) == 0 &&
           shape.rows / job->width < multiprocessors && job->depth * batch < shape.cols &&
           shape.rows * shape.cols < SMALL_ELEMENTS) {
        job->width /= 2;
        job->depth *= 2;
    }
}

/* Columns side by side in a group fetch a column that is broadcast once between them. */
void walk_down(const sweep_shape &shape, sweep_job *job) {
    job->fixed_length = shape.cols;
    job->walk_length = shape.rows;
    job->walk_is_minor = true;
    bool is_small = shape.rows * shape.cols < SMALL_ELEMENTS;
    job->width = int(ceil_div(shape.cols, ceil_div(shape.cols, is_small ? 1 : GROUP_WARPS)));
    job->depth = GROUP_WARPS / job->width * WARP_THREADS;
    int batches = shape.reducer && !is_small ? COLUMN_BATCHES : 1;
    int least_depth = shape.reducer ? SECTOR_BYTES / shape.element_bytes : WARP_THREADS;
    while (job->depth > least_depth && 2 * job->width <= shape.cols &&
           shape.rows * shape.element_bytes < job->depth * BATCH_BYTES * batches) {
        job->depth /= 2;
        job->width *= 2;
    }
}

void stage_rows(const sweep_shape &shape, sweep_job *job) {
    job->fixed_length = job->width = int(shape.cols);
    job->walk_length = shape.rows;
    job->walk_is_minor = true;
    job->depth = job->width <= GROUP_WARPS ? GROUP_WARPS / job->width * WARP_THREADS
                                           : 1 << floor_log2(MOST_SWEEP_THREADS / job->width);
}

void choose_walk(const sweep_shape &shape, int multiprocessors, sweep_job *job) {
    bool has_short_cols = shape.rows <= MOST_SWEEP_THREADS;
    job->results = shape.keeps_rows || shape.keeps_cols ? ON_FIXED_AXIS : ON_NEITHER;
    if (shape.keeps_rows && !has_short_cols && shape.cols <= MOST_STAGED_COLS) {
        job->results = ON_WALK;
        return stage_rows(shape, job);
    }
    if (shape.keeps_cols && has_short_cols) job->results = ON_WALK;
    bool goes_across =
        has_short_cols || shape.keeps_rows ||
        (!shape.keeps_cols && shape.cols >= std::min<int64_t>(shape.rows, LONG_WALK)) ||
        (!shape.reducer && shape.has_turned_input && shape.cols >= BATCH_LENGTH<double>);
    goes_across ? walk_across(shape, multiprocessors, job) : walk_down(shape, job);
}

int state_bytes(reducer_kind reducer) {
    if (reducer == REDUCE_VARIANCE) return sizeof(variance::state);
    return reducer > REDUCE_MAX ? sizeof(mean::state) : sizeof(double);
}

int64_t parts_of_reduction(const sweep_job &job, int64_t batches, int multiprocessors) {
    int64_t resident =
        int64_t(multiprocessors) * groups_resident(job.width * job.depth, HEAVY_THREADS);
    int64_t waves =
        std::clamp<int64_t>(batches * job.tiles / (resident * WAVE_BATCHES), 1, MOST_WAVES);
    int64_t states = job.results == ON_NEITHER ? job.tiles : job.fixed_length;
    int64_t wanted = std::min<int64_t>(waves * resident, MOST_ARRIVALS) / job.tiles;
    if (batches <= 2) return 1;
    return std::max<int64_t>(
        std::min({wanted, batches, most_parts(states * state_bytes(job.reducer))}), 1);
}

} // namespace

/* An eighth is left for the later rounds of merges, which together have fewer states than that. */
int64_t most_parts(int64_t bytes) { return PARTIALS_BYTES / 8 * 7 / bytes; }

int lay_out(const sweep_shape &shape, int multiprocessors, sweep_job *job) {
    job->reducer = shape.reducer;
    choose_walk(shape, multiprocessors, job);
    job->tiles = unsigned(ceil_div(job->fixed_length, job->width));

    int batch = BATCH_BYTES / shape.element_bytes, threads = job->width * job->depth;
    int64_t batches = ceil_div(job->walk_length, job->depth * batch), part_batches = 1;
    if (shape.reducer && job->results != ON_WALK) {
        part_batches = ceil_div(batches, parts_of_reduction(*job, batches, multiprocessors));
    }
    if (job->results == ON_WALK) {
        part_batches = std::min<int64_t>(
            {STAGED_BATCHES, MOST_STAGED_BYTES / (job->depth * BATCH_BYTES * (job->width | 1)),
             1 + batches / (MOST_WAVES * multiprocessors)});
    }
    job->part_steps = int(part_batches * batch);
    job->parts = unsigned(ceil_div(batches, part_batches));
    job->sharers =
        std::max(job->width / (job->part_steps * (part_batches > 1 ? STAGED_SHARES : 1)), 1);

    int totals_bytes = shape.reducer ? threads * state_bytes(shape.reducer) : 0;
    int staged_bytes = job->results == ON_WALK
                           ? job->depth * job->part_steps * shape.element_bytes * (job->width | 1)
                           : 0;
    return std::max(totals_bytes, staged_bytes);
}
