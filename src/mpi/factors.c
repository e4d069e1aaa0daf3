#include "mpi/factors.h"

#include <limits.h>
#include <math.h>

/* frexp leaves the exponent of an infinity or NaN unspecified, but no exponent changes those. */
static void multiply(double product[PRODUCT_ROWS], double factor, double exponent) {
    int of_product = 0, of_factor = 0;
    product[0] = frexp(product[0], &of_product) * frexp(factor, &of_factor);
    product[1] += exponent + of_product + of_factor;
}

berth_status merge_by_multiplying(berth_mpi_job *job, table own, table other) {
    (void)job;
    for (int64_t i = 0; i < own.cols; i++)
        multiply(table_at(own, 0, i), *table_at(other, 0, i), *table_at(other, 1, i));
    return BERTH_OK;
}

static bool is_doubtful(double product) { return !isnormal(product) && !isnan(product); }

static void multiply_again(double product[PRODUCT_ROWS], const double *data, int64_t lines,
                           int64_t length, int64_t ld) {
    product[0] = 1;
    for (int64_t line = 0; line < lines; line++)
        for (int64_t i = 0; i < length; i++) multiply(product, data[line * ld + i], 0);
}

berth_status recover_products(table products, berth_matrix *elements) {
    int64_t col = 0, ld;
    while (col < products.cols && !is_doubtful(*table_at(products, 0, col))) col++;
    if (col == products.cols) return BERTH_OK;

    berth_matrix_info info = {.size = sizeof info};
    void *data;
    REQUIRE(berth_matrix_describe(elements, &info));
    REQUIRE(berth_matrix_acquire(elements, BERTH_READ, &data, &ld));
    int64_t cols_each = info.cols / products.cols;
    for (; col < products.cols; col++) {
        double *product = table_at(products, 0, col);
        if (!is_doubtful(*product)) continue;
        if (info.layout == BERTH_COL_MAJOR)
            multiply_again(product, (double *)data + col * ld, cols_each, info.rows, ld);
        else
            multiply_again(product, (double *)data + col, info.rows, cols_each, ld);
    }
    return berth_matrix_release(elements);
}

void conclude_products(table products) {
    for (int64_t i = 0; i < products.cols; i++) {
        double *product = table_at(products, 0, i);
        product[0] = ldexp(product[0], (int)fmax(INT_MIN, fmin(product[1], INT_MAX)));
    }
}
