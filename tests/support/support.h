/* What the tests share, built on the public API alone. Brings in cmocka.
 * A helper whose call into berth fails also fails the test, so use them on the test's own thread;
 * only the generator and the raw element access are for any thread. */
#ifndef BERTH_TESTS_SUPPORT_H
#define BERTH_TESTS_SUPPORT_H

#include <berth/berth.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
// cmocka.h needs the headers above.
#include <cmocka.h>

#undef COUNT_OF /* the library's own is an int */
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Seeded numbers. Start one with `generator random = {SEED};`. */
typedef struct generator {
    uint64_t state;
} generator;

uint64_t random_bits(generator *random);
int64_t random_below(generator *random, int64_t bound);            /* 0 to bound - 1 */
double random_between(generator *random, double low, double high); /* uniform */

/* The call returns BERTH_OK; if not, the failure shows berth_last_error(). */
#define assert_ok(call) check_status((call), BERTH_OK, "", #call, __FILE__, __LINE__)

/* The call returns `status`, with a message that contains `text`. */
#define assert_error(call, status, text) \
    check_status((call), (status), (text), #call, __FILE__, __LINE__)

/* See is_close. */
#define assert_close(actual, expected, tolerance) \
    check_close((actual), (expected), (tolerance), #actual, __FILE__, __LINE__)

/* Whether both are NaN, the same infinity, or at most `tolerance` apart. */
bool is_close(long double actual, long double expected, long double tolerance);

void check_status(berth_status actual, berth_status expected, const char *text, const char *call,
                  const char *file, int line);
void check_close(long double actual, long double expected, long double tolerance, const char *what,
                 const char *file, int line);

/* Runs the tests of a program that is started once for each BERTH_BACKEND (sim if that is unset),
 * and gives main's result: EXIT_SKIPPED if the back end is cuda and there is no GPU. */
#define run_on_backend(tests) run_tests_on_backend((tests), COUNT_OF(tests))
int run_tests_on_backend(const struct CMUnitTest *tests, size_t count);
enum { EXIT_SKIPPED = 77 };

/* Whether BERTH_BACKEND is "none", "sim" or "cuda". */
bool backend_is(const char *name);

/* The environment, then `settings`: pairs apart by spaces, as in "POLICY=budget LANES=1". The
 * string is a printf format, and may be NULL. */
__attribute__((format(printf, 1, 2))) berth_config *make_config(const char *settings, ...);
__attribute__((format(printf, 1, 2))) berth_runtime *make_runtime(const char *settings, ...);

/* The setting that gives this back end two contexts; "" on none. */
const char *two_contexts_setting(void);

/* Does not wait for pending work. */
uint64_t read_counter(berth_runtime *runtime, const char *name);

/* Elements of a raw buffer. */
size_t element_bytes(berth_dtype dtype);
double dtype_epsilon(berth_dtype dtype);
double round_to_dtype(berth_dtype dtype, double value);
int64_t element_offset(berth_layout layout, int64_t ld, int64_t row, int64_t col);
double load_element(const void *data, berth_dtype dtype, int64_t offset);
void store_element(void *data, berth_dtype dtype, int64_t offset, double value);

/* `values` always run row by row, whatever the matrix's layout and type. */

/* A new matrix that holds `values` on the host, or is untouched zeros if they are NULL. */
berth_matrix *make_matrix(berth_runtime *runtime, berth_dtype dtype, berth_layout layout,
                          int64_t rows, int64_t cols, const double *values);
berth_matrix_info describe_matrix(berth_matrix *matrix);

/* These go through acquire and release, and so run no operation. */
void write_matrix(berth_matrix *matrix, const double *values);
void fill_constant(berth_matrix *matrix, double value);
void fill_random(berth_matrix *matrix, generator *random, double low, double high);
double *read_matrix(berth_matrix *matrix); /* the caller frees the values */

double read_element(berth_matrix *matrix, int64_t row, int64_t col);

/* Every element is close to its value in `expected`. */
#define assert_matrix(matrix, expected, tolerance) \
    check_matrix((matrix), (expected), (tolerance), #matrix, __FILE__, __LINE__)
void check_matrix(berth_matrix *matrix, const double *expected, double tolerance, const char *what,
                  const char *file, int line);

/* Destroys each matrix named, and expects that to succeed. */
#define destroy_matrices(...)                            \
    destroy_matrix_list((berth_matrix *[]){__VA_ARGS__}, \
                        sizeof((berth_matrix *[]){__VA_ARGS__}) / sizeof(berth_matrix *))
void destroy_matrix_list(berth_matrix *const *matrices, size_t count);

/* Zeroed memory for free(), never NULL, even for no elements. */
void *allocate_zeroed(int64_t count, size_t bytes_each);

#endif
