/* Partial products with the exponent carried apart, so that one rank's part may be out of range
 * while the whole is not. A column of a table stands for (its row 0) 2^(its row 1). */
#pragma once

#include "mpi/scratch.h"

enum { PRODUCT_ROWS = 2 };

berth_status merge_by_multiplying(berth_mpi_job *job, table own, table other);

/* Row 0 holds berth_reduce's product of each column of the float64 `elements`, or of them all if it
 * has one column. Each that may have overflowed or underflowed is taken again, on the host. */
berth_status recover_products(table products, berth_matrix *elements);

/* Leaves each product in row 0, as one number. */
void conclude_products(table products);
