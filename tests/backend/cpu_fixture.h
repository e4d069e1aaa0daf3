/* For tests of the CPU kernels: lanes, and seeded blocks with guard values all around them. */
#ifndef BERTH_TESTS_CPU_FIXTURE_H
#define BERTH_TESTS_CPU_FIXTURE_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka needs the headers above. */
#include <cmocka.h>

#include "backend/cpu/cpu.h"
#include "base/sizes.h"

extern cpu_lane one_thread, many_threads;
extern const berth_dtype dtypes[2];

int open_lanes(void **unused);
int close_lanes(void **unused);

/* Random values in (-1, 1), with `padding` elements between stored columns. It lasts until
 * release_blocks, which fails the test if a guard value has changed. */
block random_block(berth_dtype dtype, int64_t rows, int64_t cols, bool transposed, int64_t padding);
void release_blocks(void);

/* A new block of the same layout and elements; one from a list that goes row by row. */
block copy_of(block b);
block block_of(berth_dtype dtype, int64_t rows, int64_t cols, const double *values);

long double get(block b, int64_t row, int64_t col);
void set(block b, int64_t row, int64_t col, long double value);
void fill(block b, long double value);
long double epsilon(berth_dtype dtype);

/* Element (row, col) of a b. */
long double product_element(block a, block b, int64_t row, int64_t col);

/* A number below `count`, from the same seeded stream as the blocks. */
int random_below(int count);

typedef enum block_form { PACKED, PADDED, TRANSPOSED, COLUMN, ROW, SINGLE, FORM_COUNT } block_form;

/* A random block that can be broadcast to rows x cols. */
block random_input(block_form form, berth_dtype dtype, int64_t rows, int64_t cols);

/* A step's value, in long double. */
long double plain_step(map_kind map, long double a, long double b, long double scalar);

/* Launches the kernel, which must succeed. */
void run(cpu_lane *lane, kernel_call call);

/* Infinities must match, and NaN matches NaN. */
#define assert_near(got, wanted, tolerance) check_near(got, wanted, tolerance, __FILE__, __LINE__)
void check_near(long double got, long double wanted, long double tolerance, const char *file,
                int line);
void assert_same_elements(block a, block b);
void assert_same_bits(block a, block b);

/* out = one step, whose scalar stands in for a block with no data. A function of one value does not
 * look at b. */
void run_step(cpu_lane *lane, block out, map_kind map, block a, block b, double scalar);

#endif
