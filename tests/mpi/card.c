/* Four ranks on one card: its memory, and a solve that is 4,000,000 x 128 if the card is real. */
#include <math.h>
#include <stdio.h>

#include "mpi/ranks.h"

static void all_ranks_can_hold_their_shares_at_once(void **state) {
    (void)state;
    berth_mpi_job *job = make_job("DEVICES=0 SIM_DEVICES=64M");
    berth_pool *pool = berth_runtime_pool(berth_mpi_runtime(job));
    berth_device_info card = {.size = sizeof card};
    assert_ok(berth_pool_describe_context(pool, 0, &card));
    uint64_t together_bytes = 0, bytes = card.available_bytes / 100 * 99;
    for (int rank = 0; rank < rank_count(); rank++)
        together_bytes += describe_rank(job, rank).available_bytes;
    assert_in_range(together_bytes, card.free_bytes / 2, card.free_bytes);
    printf("shares: %.2f of %.2f GB together\n", (double)together_bytes / 1e9,
           (double)card.total_bytes / 1e9);

    berth_lease *lease = NULL;
    void *held = NULL, *more = NULL;
    assert_ok(berth_lease_acquire(pool, 0, -1, BERTH_AUTO, &lease));
    assert_ok(berth_lease_alloc(lease, bytes, &held));
    assert_ok(berth_mpi_agree(job, berth_lease_wait(lease)));
    assert_error(berth_lease_alloc(lease, bytes / 10, &more), BERTH_ERR_NO_MEMORY, "");
    assert_ok(berth_lease_free(lease, held));
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_mpi_destroy(job));
}

static double true_x(int64_t col) { return (double)(col % 7) - 2.5; }

/* Rows come in equal pairs, with opposite errors in b, and every sum is exact. So the answer is
 * true_x, though the residual is not small. */
static void make_rows(berth_runtime *runtime, int64_t first, int64_t rows, int64_t cols,
                      berth_matrix **a, berth_matrix **b) {
    double *left = NULL, *right = NULL;
    int64_t ld = 0, b_ld = 0;
    *a = make_matrix(runtime, BERTH_F64, BERTH_ROW_MAJOR, rows, cols, NULL);
    *b = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, rows, 1, NULL);
    assert_ok(berth_matrix_acquire(*a, BERTH_WRITE, (void **)&left, &ld));
    assert_ok(berth_matrix_acquire(*b, BERTH_WRITE, (void **)&right, &b_ld));
    for (int64_t row = 0; row < rows; row += 2) {
        generator random = {random_bits(&(generator){(uint64_t)(first + row)})};
        double fitted = 0;
        for (int64_t col = 0; col < cols; col++) {
            double value = (double)(random_bits(&random) >> 44) / (1 << 19) - 1;
            left[row * ld + col] = left[(row + 1) * ld + col] = value;
            fitted += value * true_x(col);
        }
        right[row] = fitted + 1;
        right[row + 1] = fitted - 1;
    }
    assert_ok(berth_matrix_release(*a));
    assert_ok(berth_matrix_release(*b));
}

typedef struct outcome {
    double error, seconds, merge_seconds;
    uint64_t bytes_sent;
} outcome;

static outcome solve_rows(berth_mpi_job *job, bool spread, int64_t all_rows, int64_t cols) {
    berth_runtime *runtime = berth_mpi_runtime(job);
    berth_matrix *a, *b, *x = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, cols, 1, NULL);
    int64_t rows = spread ? all_rows / rank_count() : all_rows;
    make_rows(runtime, own_rank() * rows, rows, cols, &a, &b);
    berth_solve_report report = {.size = sizeof report};
    berth_mpi_usage before = {.size = sizeof before}, after = before;
    if (spread) MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(berth_mpi_describe_usage(job, &before));
    double start_seconds = MPI_Wtime();
    assert_ok(spread ? berth_mpi_solve(job, x, a, b, &report, BERTH_FORCE_GPU)
                     : berth_solve(x, a, b, &report, BERTH_FORCE_GPU));
    outcome result = {.seconds = MPI_Wtime() - start_seconds};
    assert_ok(berth_mpi_describe_usage(job, &after));
    result.bytes_sent = after.bytes_sent - before.bytes_sent;
    result.merge_seconds = after.merge_seconds - before.merge_seconds;
    assert_int_equal(report.rank, cols);
    assert_close(report.residual_norm / sqrt((double)all_rows), 1, 1e-12);
    for (int64_t col = 0; col < cols; col++)
        result.error = hypot(result.error, read_element(x, col, 0) - true_x(col));
    printf("%lld x %lld on %d: error %.2e, %.4f s, merging %.6f s, rank 0 sent %llu bytes\n",
           (long long)all_rows, (long long)cols, spread ? rank_count() : 1, result.error,
           result.seconds, result.merge_seconds, (unsigned long long)result.bytes_sent);
    destroy_matrices(a, b, x);
    return result;
}

static void ten_times_the_rows_send_no_more_and_match_one_process(void **state) {
    (void)state;
    int64_t rows = backend_is("cuda") ? 4000000 : 80000, cols = backend_is("cuda") ? 128 : 16;
    berth_mpi_job *job = make_job("DEVICES=0");
    outcome few = solve_rows(job, true, rows / 10, cols), many = solve_rows(job, true, rows, cols);
    assert_in_range(many.bytes_sent, 1, 2 * sizeof(double) * (cols + 1) * (cols + 1));
    assert_int_equal(many.bytes_sent, few.bytes_sent);
    /* Either answer may be off by a unit in the last place of an element or two. */
    if (own_rank() == 0)
        assert_close(many.error, 0,
                     2 * solve_rows(job, false, rows, cols).error + 4 * dtype_epsilon(BERTH_F64));
    assert_ok(berth_mpi_destroy(job));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_ranks_can_hold_their_shares_at_once),
        cmocka_unit_test(ten_times_the_rows_send_no_more_and_match_one_process),
    };
    return run_on_ranks(tests, COUNT_OF(tests));
}
