/* A script's indices are float64 and count from 1; berth's are BERTH_I64 and count from 0. The
 * conversions are operations like any other, so indices stay wherever they were computed. */
#ifndef INTERPRETER_INDICES_H
#define INTERPRETER_INDICES_H

#include "value.h"

/* A matrix for berth to write indices to. */
bool indices_create(struct engine *engine, int64_t rows, int64_t cols, struct value *out);

/* Each replaces a matrix by one of the other kind. A fraction is dropped. */
bool indices_to_berth(struct engine *engine, struct value *indices);
bool indices_to_script(struct engine *engine, struct value *indices);

#endif
