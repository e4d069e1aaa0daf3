/* Launching an expression, or a matrix-vector product, as a sweep. */
#include "backend/cuda/compiled.cuh"
#include "backend/cuda/interpreter.cuh"
#include "backend/cuda/launch.cuh"
#include "backend/cuda/layout.cuh"

namespace {

template <typename T>
__global__ void __launch_bounds__(MOST_SWEEP_THREADS, RESIDENT_THREADS / MOST_SWEEP_THREADS)
    interpreted_sweep(const __grid_constant__ sweep_job job) {
    sweep<T>(job, job.reducer, job.results,
             [&](const cursor &at, batch<T> &values) { interpret(job.code, at, values); });
}

berth_dtype type_of(const kernel_call &call) {
    if (call.formula->store_count) return call.stores->dtype;
    return call.formula->input_count ? call.inputs->dtype : call.out.dtype;
}

void swap_axes(sweep_block *blocks, int count) {
    for (int i = 0; i < count; i++) std::swap(blocks[i].fixed_step, blocks[i].walk_step);
}

/* The blocks have their rows along the fixed axis. A single row becomes a column, and so does a map
 * whose columns all follow on from one another. */
void simplify(sweep_shape *shape, sweep_block *blocks, int count) {
    auto follows_on = [&](const sweep_block &b) {
        return b.walk_step == b.fixed_step * shape->rows;
    };
    if (shape->rows == 1) {
        std::swap(shape->rows, shape->cols);
        std::swap(shape->keeps_rows, shape->keeps_cols);
        swap_axes(blocks, count);
    } else if (!shape->reducer && std::all_of(blocks, blocks + count, follows_on)) {
        shape->rows *= shape->cols;
        shape->cols = 1;
    }
}

berth_status launch_sweep(device_lane *lane, const kernel_call &call, double alpha, double beta) {
    const expression &formula = *call.formula;
    berth_dtype dtype = type_of(call);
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
        job.target.before = call.fold.before;
        job.target.more = call.fold.more;
        job.target.taken = double(call.fold.before + call.rows * call.cols / job.target.count);
    }
    simplify(&shape, job.code.blocks, count);
    int shared_bytes = lay_out(shape, lane->gpu->multiprocessors, &job);
    if (job.walk_is_minor) swap_axes(job.code.blocks, count);

    int64_t groups = int64_t(job.tiles) * job.parts;
    if (groups > INT_MAX) return fail(BERTH_ERR_DEVICE, "a sweep is too large for one launch");
    dim3 threads = job.walk_is_minor ? dim3(job.depth, job.width) : dim3(job.width, job.depth);
    void *arguments[] = {&job};
    if (CUfunction kernel = find_compiled(lane->gpu, formula, dtype, job)) {
        return check(lane->gpu, "a compiled expression",
                     driver.launch(kernel, unsigned(groups), 1, 1, threads.x, threads.y, 1,
                                   shared_bytes, lane->stream, arguments, nullptr));
    }
    auto kernel = dtype == BERTH_F64 ? interpreted_sweep<double> : interpreted_sweep<float>;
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
    TRY(load_kernels_beside(gpu, reinterpret_cast<const void *>(interpreted_sweep<float>)));
    return load_kernels_beside(gpu, reinterpret_cast<const void *>(interpreted_sweep<double>));
}

berth_status launch_expression(device_lane *lane, const kernel_call &call) {
    const expression &formula = *call.formula;
    bool is_copy = !call.reduction && formula.step_count == 1 && formula.input_count == 1 &&
                   formula.steps->map == MAP_COPY;
    if (is_copy && (is_turned(*call.inputs) || call.inputs->dtype != call.stores->dtype)) {
        return launch_copy(lane, *call.stores, *call.inputs);
    }
    return launch_sweep(lane, call, 1, 0);
}

berth_status launch_weighted_sum(device_lane *lane, const matrix_vector &product) {
    static const expression weighted = {2, 0, 1, {{MAP_MUL, 0, 1, NO_STORE, 0}}};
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
