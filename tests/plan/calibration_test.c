/* The calibration file. Each test starts with calibration-1.txt in a folder of its own. That sample
 * stands for the files that users have, so every release must read it, and it is never edited. */
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/runtime.h"
// The harness has the last word on COUNT_OF.
#include "runtime/harness/harness.h"

/* What the sample says of a 1024 x 1024 product: far more than any formula does. */
enum { CPU_SECONDS = 700, GPU_SECONDS = 30, UPLOAD_SECONDS = 5 };
enum { ADD_SECONDS = 40, MUL_SECONDS = 60 }; /* and of element-wise work on the CPU */
enum { SIDE = 1024, TEXT_CAPACITY = 4096, KEY_DIGITS = 16 };

static char *folder, path[PATH_MAX], sample[TEXT_CAPACITY];

static void read_text(FILE *file, char text[TEXT_CAPACITY]) {
    assert_non_null(file);
    text[fread(text, 1, TEXT_CAPACITY - 1, file)] = '\0';
    fclose(file);
}

static void write_file(const char *bytes, size_t count) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}

/* Rewrites the last line, by the rule in docs/tuning.md. */
static void seal(char text[TEXT_CAPACITY]) {
    char *end = strstr(text, "\nend ");
    uint64_t hash = UINT64_C(14695981039346656037);
    for (const char *at = text; at < end; at++)
        if (*at != '\n') hash = (hash ^ (unsigned char)*at) * UINT64_C(1099511628211);
    snprintf(end, TEXT_CAPACITY - (size_t)(end - text), "\nend %" PRIu64 "\n", hash >> 1);
}

static char *key_in(char *text) { return strchr(text, '\n') - KEY_DIGITS; }

static berth_runtime *open_runtime(const char *cache_dir, int threads) {
    berth_config *config = with_recorded_log(make_config("THREADS=%d", threads));
    assert_ok(berth_config_set(config, "CACHE_DIR", cache_dir));
    return runtime_from(config);
}

/* The planner's view of a product on the CPU (candidate 0) or the GPU (1). */
static berth_candidate weigh_product(berth_runtime *runtime, int index) {
    berth_matrix *operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
    assert_ok(berth_matmul(operands[0], 1, operands[1], BERTH_NO_TRANS, operands[2], BERTH_NO_TRANS,
                           0, BERTH_EXPLAIN));
    berth_candidate out = {.size = sizeof out};
    assert_ok(berth_explained_candidate(index, &out));
    destroy_matrix_list(operands, 3);
    return out;
}

static double weigh_operator(berth_runtime *runtime, berth_operator op) {
    berth_matrix *operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
    assert_ok(berth_binary(operands[0], operands[1], op, operands[2], BERTH_EXPLAIN));
    berth_candidate out = {.size = sizeof out};
    assert_ok(berth_explained_candidate(0, &out));
    destroy_matrix_list(operands, 3);
    return out.compute_seconds;
}

/* Loads whatever is in `cache_dir`, and saves it again. Success sets `path`. */
static berth_status save_into(const char *cache_dir) {
    berth_runtime *runtime = open_runtime(cache_dir, 1);
    weigh_product(runtime, 0); /* starts the GPUs, as a calibration does */
    berth_status status = calibration_save(&runtime->scheduler, path, sizeof path);
    assert_ok(berth_runtime_destroy(runtime));
    return status;
}

static int install_sample(void **state) {
    (void)state;
    folder = make_folder();
    assert_ok(save_into(folder));
    read_text(fopen(SAMPLE_PATH, "r"), sample);
    memcpy(key_in(sample), strrchr(path, '-') + 1, KEY_DIGITS);
    seal(sample);
    write_file(sample, strlen(sample));
    return 0;
}

static int remove_sample(void **state) {
    (void)state;
    remove_folder(folder);
    return 0;
}

static void expect_sample_in_use(void) {
    berth_runtime *runtime = open_runtime(folder, 1);
    assert_int_equal(warnings_with(""), 0);
    assert_close(weigh_product(runtime, 0).compute_seconds, CPU_SECONDS, 1);
    assert_close(weigh_product(runtime, 1).compute_seconds, GPU_SECONDS, 1);
    assert_true(weigh_product(runtime, 1).transfer_seconds > UPLOAD_SECONDS);
    assert_close(weigh_operator(runtime, BERTH_ADD), ADD_SECONDS, 1);
    assert_close(weigh_operator(runtime, BERTH_MUL), MUL_SECONDS, 1);
    assert_ok(berth_runtime_destroy(runtime));
}

/* The runtime computes, starts from the formulas, and has warned so many times of the file. */
static void expect_run_without_it(berth_runtime *runtime, int warnings) {
    assert_int_equal(warnings_with(path), warnings);
    assert_true(weigh_product(runtime, 0).compute_seconds < 10);
    berth_matrix *a = constant_matrix(runtime, 4, 4, 3);
    assert_ok(berth_gram(a, a, BERTH_TRANS, BERTH_AUTO));
    assert_true(holds_constant(a, 36));
    tear_down(runtime, a);
}

static void expect_refusal(const char *bytes, size_t count) {
    write_file(bytes, count);
    expect_run_without_it(open_runtime(folder, 1), 1);
}

static size_t files_named_like_it(void) {
    char pattern[PATH_MAX + 1];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s*", path);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void a_file_of_version_1_is_read(void **state) {
    (void)state;
    expect_sample_in_use();
}

static void what_is_saved_is_loaded_again(void **state) {
    (void)state;
    assert_ok(save_into(folder));
    expect_sample_in_use();
}

static void saving_leaves_the_old_file_whole_for_a_reader_and_no_draft_behind(void **state) {
    (void)state;
    char text[TEXT_CAPACITY];
    write_file("old", 3);
    FILE *reader = fopen(path, "r");
    assert_ok(save_into(folder));
    read_text(reader, text);
    assert_string_equal(text, "old");
    assert_int_equal(files_named_like_it(), 1);
    expect_run_without_it(open_runtime(folder, 1), 0);
}

static void a_missing_file_or_folder_is_passed_over_and_made_on_saving(void **state) {
    (void)state;
    char deeper[PATH_MAX];
    snprintf(deeper, sizeof deeper, "%s/not/there", folder);
    assert_int_equal(unlink(path), 0);
    expect_run_without_it(open_runtime(folder, 1), 0);
    expect_run_without_it(open_runtime(deeper, 1), 0);
    assert_ok(save_into(deeper));
    assert_ptr_equal(strstr(path, deeper), path);
    assert_int_equal(files_named_like_it(), 1);
}

static void a_file_that_is_empty_or_cut_short_is_refused(void **state) {
    (void)state;
    for (size_t length = 0; length < strlen(sample) - 1; length += 7)
        expect_refusal(sample, length);
    expect_refusal(sample, (size_t)(strstr(sample, "end ") - sample));
}

static void a_file_with_a_flipped_bit_is_refused(void **state) {
    (void)state;
    for (size_t at = 0; at < strlen(sample); at += 5) {
        sample[at] ^= 1;
        expect_refusal(sample, strlen(sample));
        sample[at] ^= 1;
    }
}

static void garbage_is_refused(void **state) {
    (void)state;
    generator random = {1};
    char bytes[TEXT_CAPACITY];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (char)random_bits(&random);
    expect_refusal(bytes, sizeof bytes);
}

static void a_sealed_run_on_an_unlisted_gpu_is_refused(void **state) {
    (void)state;
    strstr(sample, "run 1")[4] = '2';
    seal(sample);
    expect_refusal(sample, strlen(sample));
}

static void a_run_in_a_type_of_a_later_release_is_skipped(void **state) {
    (void)state;
    memcpy(strstr(sample, "run 0 64 0"), "run 0 16", sizeof "run 0 16" - 1);
    seal(sample);
    write_file(sample, strlen(sample));
    berth_runtime *runtime = open_runtime(folder, 1);
    assert_close(weigh_product(runtime, 1).compute_seconds, GPU_SECONDS, 1);
    expect_run_without_it(runtime, 0);
}

static void a_file_of_a_later_version_is_refused(void **state) {
    (void)state;
    key_in(sample)[-2] = '9';
    seal(sample);
    expect_refusal(sample, strlen(sample));
}

static void a_file_for_another_machine_or_thread_count_is_not_used(void **state) {
    (void)state;
    expect_run_without_it(open_runtime(folder, 2), 0);
    memset(key_in(sample), '0', KEY_DIGITS);
    seal(sample);
    expect_refusal(sample, strlen(sample));
}

static void a_directory_in_its_place_stops_saving_but_no_run(void **state) {
    (void)state;
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkdir(path, 0700), 0);
    expect_run_without_it(open_runtime(folder, 1), 0);
    assert_error(save_into(folder), BERTH_ERR_SYSTEM, path);
    assert_int_equal(files_named_like_it(), 1);
}

/* Not even root can write below a plain file. */
static void an_unwritable_folder_stops_saving_but_no_run(void **state) {
    (void)state;
    expect_run_without_it(open_runtime(path, 1), 0);
    assert_error(save_into(path), BERTH_ERR_SYSTEM, "could not be saved");
}

static void a_path_that_does_not_fit_is_an_error_but_the_file_is_saved(void **state) {
    (void)state;
    char given[PATH_MAX] = "untouched";
    berth_runtime *runtime = open_runtime(folder, 1);
    assert_int_equal(unlink(path), 0);
    assert_error(calibration_save(&runtime->scheduler, given, strlen(path)), BERTH_ERR_ARGUMENT,
                 "is saved");
    assert_string_equal(given, "untouched");
    assert_int_equal(files_named_like_it(), 1);
    assert_ok(calibration_save(&runtime->scheduler, given, strlen(path) + 1));
    assert_string_equal(given, path);
    assert_ok(berth_runtime_destroy(runtime));
}

#define file_test(test) cmocka_unit_test_setup_teardown(test, install_sample, remove_sample)

int main(void) {
    const struct CMUnitTest tests[] = {
        file_test(a_file_of_version_1_is_read),
        file_test(what_is_saved_is_loaded_again),
        file_test(saving_leaves_the_old_file_whole_for_a_reader_and_no_draft_behind),
        file_test(a_missing_file_or_folder_is_passed_over_and_made_on_saving),
        file_test(a_file_that_is_empty_or_cut_short_is_refused),
        file_test(a_file_with_a_flipped_bit_is_refused),
        file_test(garbage_is_refused),
        file_test(a_sealed_run_on_an_unlisted_gpu_is_refused),
        file_test(a_run_in_a_type_of_a_later_release_is_skipped),
        file_test(a_file_of_a_later_version_is_refused),
        file_test(a_file_for_another_machine_or_thread_count_is_not_used),
        file_test(a_directory_in_its_place_stops_saving_but_no_run),
        file_test(an_unwritable_folder_stops_saving_but_no_run),
        file_test(a_path_that_does_not_fit_is_an_error_but_the_file_is_saved),
    };
    return run_on_backend(tests);
}
