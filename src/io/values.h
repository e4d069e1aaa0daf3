/* The values that a request refuses. */
#pragma once

#include "io/columns.h"

/* Why `request` refuses `value`, as words to follow it; NULL if it does not. */
const char *value_objection(const io_request *request, double value);

/* Fails at the first such value in the chosen columns of `matrix`, which holds the rows of `file`
 * from `first_row` on. */
bool values_check(const io_request *request, const column_choice *choice, const io_matrix *matrix,
                  const char *file, int64_t first_row, io_error *error);
