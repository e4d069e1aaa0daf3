/* Sharing a matrix's memory with another library, in order with that library's streams. */
#ifndef BERTH_SCHED_EXCHANGE_H
#define BERTH_SCHED_EXCHANGE_H

#include "sched/order.h"

/* A matrix's memory in one place, in another library's hands. */
typedef struct loan {
    berth_matrix *view; /* keeps the body and the runtime, and has the hold */
    int place;
    bool writes;
    device_stream *last_stream;
    block memory;
} loan;

/* These take the lock themselves. */

/* Makes `recipe`'s buffer, which is in `place`, a matrix that follows the work now on `stream`. */
berth_status matrix_borrow(scheduler *owner, const matrix_recipe *recipe, int place,
                           device_stream *stream, berth_matrix **out);

/* The place that a loan with these flags would have. Waits. */
berth_status loan_choose_place(berth_matrix *matrix, berth_flags flags, int *out);

/* Holds the matrix in a place until the loan ends. Waits. */
berth_status loan_begin(loan *self, berth_matrix *matrix, berth_access access, berth_flags flags,
                        device_stream *first_stream, device_stream *last_stream);
void loan_end(loan *self);

/* Makes a borrowed buffer current. Needs the lock and a granted claim. Waits. */
berth_status body_bring_home(body *self);

#endif
