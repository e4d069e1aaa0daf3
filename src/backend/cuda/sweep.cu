/* Launching an expression, or a matrix-vector product, as a sweep. */
#include "backend/cuda/compiled.cuh"
#include "backend/cuda/interpreter.cuh"
#include "backend/cuda/launch.cuh"
#include "backend/cuda/layout.cuh"

namespace {

template <typename T, bool REDUCES>
__global__ void __launch_bounds__(REDUCES ? HEAVY_THREADS : LIGHT_THREADS, 1)
    interpreted_sweep(const __grid_constant__ sweep_job job) {
    sweep<T>(job, REDUCES ? job.reducer : NO_REDUCER, REDUCES ? job.results : ON_NEITHER,
             [&](const cursor &at, batch<T> &values) { interpret(job.code, at, values); });
}

/* These two kinds of expression are compiled ahead, since a first call of theirs can be as fast as
 * memory: no step, and a matrix's product with a vector. */
template <typename T, reducer_kind REDUCER>
__global__ void __launch_bounds__(LIGHT_THREADS, 1)
    plain_sweep(const __grid_constant__ sweep_job job) {
    sweep<T>(job, REDUCER, job.results,
             [&](const cursor &at, batch<T> &values) { load(values, job.code.blocks[0], at); });
}

template <typename T, bool IS_STAGED>
__global__ void __launch_bounds__(LIGHT_THREADS, 1)
    weighted_sweep(const __grid_constant__ sweep_job job) {
    sweep<T>(job, REDUCE_SUM, IS_STAGED ? ON_WALK : ON_FIXED_AXIS,
             [&](const cursor &at, batch<T> &values) {
                 constexpr int N = BATCH_LENGTH<T>;
                 load(values, job.code.blocks[0], at);
                 if (IS_STAGED) {
                     apply<MAP_MUL, N>(values.at, values.at,
                                       *first_element<T>(job.code.blocks[1], at), T());
                 } else {
                     batch<T> weights;
                     load(weights, job.code.blocks[1], at);
                     apply<MAP_MUL, N>(values.at, values.at, weights.at, T());
                 }
             });
}

using sweep_kernel = void (*)(sweep_job);

template <typename T>
constexpr sweep_kernel plain_sweeps[] = {
    plain_sweep<T, REDUCE_SUM>,    plain_sweep<T, REDUCE_SQUARES>, plain_sweep<T, REDUCE_MIN>,
    plain_sweep<T, REDUCE_MAX>,    plain_sweep<T, REDUCE_MEAN>,    plain_sweep<T, REDUCE_VARIANCE>,
    plain_sweep<T, REDUCE_PRODUCT>};

const expression weighted = {2, 0, 1, 0, {{MAP_MUL, 0, 1, NO_STORE, 0}}, {}};

template <typename T>
sweep_kernel built_in_sweep(const expression &formula, const sweep_job &job) {
    reducer_kind reducer = job.reducer;
    if (&formula == &weighted) {
        return job.results == ON_WALK ? weighted_sweep<T, true> : weighted_sweep<T, false>;
    }
    if (!formula.step_count) return plain_sweeps<T>[reducer - REDUCE_SUM];
    return reducer ? interpreted_sweep<T, true> : interpreted_sweep<T, false>;
}

void swap_axes(program *code, int count, int generators) {
    for (int i = 0; i < count; i++)
        std::swap(code->blocks[i].fixed_step, code->blocks[i].walk_step);
    for (int i = 0; i < generators; i++)
        code->generators[i].positions = numbering_flipped(code->generators[i].positions);
}

/* The blocks have their rows along the fixed axis. A single row becomes a column, and so does a map
 * whose columns all follow on from one another. */
void simplify(sweep_shape *shape, program *code, int count, int generators) {
    auto follows_on = [&](const sweep_block &b) {
        return b.walk_step == b.fixed_step * shape->rows;
    };
    auto counts_on = [&](const generator_setup &g) {
        return g.positions.col_step == g.positions.row_step * shape->rows;
    };
    if (shape->rows == 1) {
        std::swap(shape->rows, shape->cols);
        std::swap(shape->keeps_rows, shape->keeps_cols);
        swap_axes(code, count, generators);
    } else if (!shape->reducer && std::all_of(code->blocks, code->blocks + count, follows_on) &&
               std::all_of(code->generators, code->generators + generators, counts_on)) {
        shape->rows *= shape->cols;
        shape->cols = 1;
    }
}

berth_status launch_sweep(device_lane *lane, const kernel_call &call, double alpha, double beta) {
    const expression &formula = *call.formula;
    berth_dtype dtype = expression_dtype(&call);
    sweep_job job;
    translate(formula, &job.code);
    int count = set_blocks(call, &job.code);
    sweep_shape shape = {call.rows,
                         call.cols,
                         int(dtype_bytes(dtype)),
                         NO_REDUCER,
                         false,
                         false,
                         std::any_of(call.inputs, call.inputs + formula.input_count, is_turned)};
    if (call.reduction) {
        shape.reducer = reducer_kind(REDUCE_SUM + (call.reduction - BERTH_SUM));
        shape.keeps_rows = call.axis == BERTH_EACH_ROW;
        shape.keeps_cols = call.axis == BERTH_EACH_COL;
        job.target = target_for(lane, call.out, alpha, beta);
        job.target.saved = call.fold.state;
        job.target.saved_ld = call.fold.ld;
        job.target.before = call.fold.before;
        job.target.more = call.fold.more;
        job.target.taken = double(call.fold.before + call.rows * call.cols / job.target.count);
    }
    simplify(&shape, &job.code, count, formula.generator_count);
    int shared_bytes = lay_out(shape, lane->gpu->multiprocessors, &job);
    if (job.walk_is_minor) swap_axes(&job.code, count, formula.generator_count);

    int64_t groups = int64_t(job.tiles) * job.parts;
    if (groups > INT_MAX) return fail(BERTH_ERR_DEVICE, "a sweep is too large for one launch");
    dim3 threads = job.walk_is_minor ? dim3(job.depth, job.width) : dim3(job.width, job.depth);
    void *arguments[] = {&job};
    bool is_interpreted = formula.step_count && &formula != &weighted;
    if (CUfunction kernel =
            is_interpreted ? find_compiled(lane->gpu, formula, dtype, job) : nullptr) {
        return check(lane->gpu, "a compiled expression",
                     driver.launch(kernel, unsigned(groups), 1, 1, threads.x, threads.y, 1,
                                   shared_bytes, lane->stream, arguments, nullptr));
    }
    auto kernel =
        dtype == BERTH_I64 ? interpreted_sweep<int64_t, false> : with_type(dtype, [&](auto zero) {
            return built_in_sweep<decltype(zero)>(formula, job);
        });
    return check(lane->gpu, "the expression kernel",
                 cudaLaunchKernel(reinterpret_cast<const void *>(kernel), unsigned(groups), threads,
                                  arguments, shared_bytes, lane->stream));
}

} // namespace

int set_blocks(const kernel_call &call, program *code) {
    int inputs = call.formula->input_count, count = inputs + call.formula->store_count;
    for (int i = 0; i < count; i++) {
        const block &b = i < inputs ? call.inputs[i] : call.stores[i - inputs];
        code->blocks[i] = {b.data, b.rows > 1 ? row_step(b) : 0, b.cols > 1 ? col_step(b) : 0};
    }
    return count;
}

reduce_target target_for(device_lane *lane, const block &vector, double alpha, double beta) {
    reduce_target target = {};
    target.out = vector.data;
    target.count = vector.rows * vector.cols;
    target.step = vector.cols == 1 ? row_step(vector) : col_step(vector);
    target.is_double = vector.dtype == BERTH_F64;
    target.alpha = alpha;
    target.beta = beta;
    target.partials = lane->scratch->partials;
    target.arrivals = lane->scratch->arrivals;
    return target;
}

berth_status load_sweep_kernels(device *gpu) {
    for (sweep_kernel kernel :
         {interpreted_sweep<float, false>, interpreted_sweep<float, true>,
          interpreted_sweep<double, false>, interpreted_sweep<double, true>}) {
        TRY(load_kernels_beside(gpu, reinterpret_cast<const void *>(kernel)));
    }
    return BERTH_OK;
}

berth_status launch_expression(device_lane *lane, const kernel_call &call) {
    const expression &formula = *call.formula;
    bool is_copy = !call.reduction && formula.step_count == 1 && formula.input_count == 1 &&
                   formula.steps->map == MAP_COPY;
    if (is_copy && (is_turned(*call.inputs) || call.inputs->dtype != call.stores->dtype)) {
        return launch_copy(lane, *call.stores, *call.inputs);
    }
    return is_lone_draw(call) ? launch_draw(lane, call) : launch_sweep(lane, call, 1, 0);
}

berth_status launch_weighted_sum(device_lane *lane, const matrix_vector &product) {
    bool goes_down = product.a.transposed;
    block inputs[] = {as_stored(product.a), goes_down ? product.x : block_transposed(product.x)};
    kernel_call call = {};
    call.out = product.y;
    call.reduction = BERTH_SUM;
    call.axis = goes_down ? BERTH_EACH_COL : BERTH_EACH_ROW;
    call.formula = &weighted;
    call.inputs = inputs;
    call.rows = inputs->rows;
    call.cols = inputs->cols;
    return launch_sweep(lane, call, product.alpha, product.beta);
}
