/* Sharing a matrix's memory with another library, in order with that library's streams. */
#pragma once

#include "matrix/matrix.h"

/* A matrix's memory in one place, in another library's hands. */
typedef struct loan {
    berth_matrix *view; /* keeps the data and the runtime, and has the hold */
    int place;
    bool writes;
    device_stream *last_stream;
    block memory;
} loan;

/* These take the lock themselves. */

/* Makes `recipe`'s buffer, which is in `place`, a matrix that follows the work now on `stream`. */
berth_status matrix_borrow(store *owner, const matrix_recipe *recipe, int place,
                           device_stream *stream, berth_matrix **out);

/* The place that a loan with these flags would have. */
berth_status loan_choose_place(berth_matrix *matrix, berth_flags flags, int *out);

/* Holds the matrix in a place until the loan ends. */
berth_status loan_begin(loan *self, berth_matrix *matrix, berth_access access, berth_flags flags,
                        device_stream *first_stream, device_stream *last_stream);
void loan_end(loan *self);
