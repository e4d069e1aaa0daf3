/* Opening BLAS, and what stands around every CPU kernel. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/gate.h"
#include "cpu_fixture.h"

static void assert_refused(const char *library) {
    blas_table *blas;
    assert_int_equal(blas_open(library, &blas), BERTH_ERR_CONFIG);
    assert_null(blas);
    assert_non_null(strstr(berth_last_error(), "BERTH_BLAS_LIBRARY"));
    assert_non_null(strstr(berth_last_error(), library));
}

static void a_library_that_is_missing_or_is_not_blas_is_refused_by_name(void **unused) {
    (void)unused;
    assert_refused("libno-such-blas.so");
    assert_refused("libm.so.6");
}

static void a_library_with_wide_integers_is_refused_by_name(void **unused) {
    (void)unused;
    if (!dlopen("libopenblas64.so.0", RTLD_NOW | RTLD_LOCAL)) skip();
    assert_refused("libopenblas64.so.0");
    assert_non_null(strstr(berth_last_error(), "64-bit"));
}

static void a_named_library_serves_blas_and_lapack(void **unused) {
    (void)unused;
    if (!dlopen("libblas.so.3", RTLD_NOW | RTLD_LOCAL)) skip();
    blas_table *blas;
    assert_int_equal(blas_open("libblas.so.3", &blas), BERTH_OK);
    cpu_lane lane = {blas, 1};
    block r = block_of(BERTH_F64, 2, 2, (double[]){2, 1, 0, 4}), gram = copy_of(r);
    run(&lane, (kernel_call){KERNEL_GEMM, gram, block_transposed(r), r, .alpha = 1});
    run(&lane, (kernel_call){KERNEL_CHOLESKY, .out = gram});
    set(gram, 1, 0, 0);
    assert_same_elements(gram, r);
    blas_close(blas);
    release_blocks();
}

static void the_routines_stay_out_of_the_global_namespace(void **unused) {
    (void)unused;
    assert_null(dlsym(RTLD_DEFAULT, "dgemm_"));
}

static void the_model_name_is_one_line_cut_to_fit(void **unused) {
    (void)unused;
    char whole[128], cut[3];
    cpu_model_name(whole, sizeof whole);
    cpu_model_name(cut, sizeof cut);
    assert_null(strchr(whole, '\n'));
    assert_int_equal(strlen(cut), 2);
    assert_memory_equal(whole, cut, 2);
}

static void *shut_the_gate(void *unused) {
    gate_shut(GATE_CPU);
    return unused;
}

static void nothing_runs_once_another_thread_has_shut_the_gate(void **unused) {
    (void)unused;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, shut_the_gate, NULL), 0);
    pthread_join(thread, NULL);
    block one = block_of(BERTH_F64, 1, 1, (double[]){-1});
    kernel_call call = {KERNEL_SCALE_TRIANGLE, one, .beta = 2};
    cpu_shortest problem = {one, one, .x = one};
    assert_int_equal(cpu_kernels.launch(&one_thread, &call), BERTH_ERR_SYSTEM);
    assert_int_equal(cpu_solve_shortest(&one_thread, &problem), BERTH_ERR_SYSTEM);
    assert_near(get(one, 0, 0), -1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_that_is_missing_or_is_not_blas_is_refused_by_name),
        cmocka_unit_test(a_library_with_wide_integers_is_refused_by_name),
        cmocka_unit_test(a_named_library_serves_blas_and_lapack),
        cmocka_unit_test(the_routines_stay_out_of_the_global_namespace),
        cmocka_unit_test(the_model_name_is_one_line_cut_to_fit),
        cmocka_unit_test(nothing_runs_once_another_thread_has_shut_the_gate),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
