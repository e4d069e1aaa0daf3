/* What the tests of pieces share: small machines, and matrices whose contents are known. */
#ifndef BERTH_TESTS_PIECES_FIXTURE_H
#define BERTH_TESTS_PIECES_FIXTURE_H

#include "runtime/harness/harness.h"

typedef struct rig {
    berth_runtime *runtime;
    int contexts;
    uint64_t total_bytes, largest_bytes; /* that berth may hold */
} rig;

/* A context's usual size. A real card's libraries want more workspace. */
uint64_t unit_bytes(void);

/* Contexts of about `mean_bytes` each. Simulated ones are unequal; those of a real card share one
 * MEMORY_LIMIT. `settings` is as for make_runtime. */
__attribute__((format(printf, 3, 4))) rig open_rig(int contexts, uint64_t mean_bytes,
                                                   const char *settings, ...);
/* Checks that no context has passed its limit, and destroys the runtime. */
void close_rig(const rig *self);

typedef struct form {
    berth_dtype dtype;
    berth_layout layout;
} form;

enum { FORM_COUNT = 4 };
form form_at(int index); /* each type in each layout, over and over; doubles if it is even */

/* How many rows make a matrix take `bytes`. The count is odd, so that no cut comes out even. */
int64_t rows_for(double bytes, form kind, int64_t cols);

/* A matrix and what it should hold, row by row. */
typedef struct known {
    berth_matrix *matrix;
    form kind;
    int64_t rows, cols;
    double *values;
} known;

known known_zeros(const rig *on, form kind, int64_t rows, int64_t cols); /* never written */
/* From -3 to 3, on the host. Sums of their products are exact in any order, even in float32. */
known known_integers(const rig *on, form kind, int64_t rows, int64_t cols, uint64_t seed);
/* Rounds the values to the type, and writes them on the host. */
void known_publish(const known *self);
void known_free(const known *self);

static inline double *known_at(const known *self, int64_t row, int64_t col) {
    return &self->values[row * self->cols + col];
}
uint64_t known_bytes(const known *self);
#define assert_known(self) assert_matrix((self)->matrix, (self)->values, 0)

berth_matrix *view_of(berth_matrix *matrix, int64_t row, int64_t col, int64_t rows, int64_t cols);

/* g = X'(Xv), by way of a temporary that fusion does away with. */
typedef struct gradient {
    berth_runtime *runtime;
    known x, v, g;
} gradient;

gradient make_gradient(const rig *on, form kind, int64_t rows, int64_t cols);
void submit_gradient(const gradient *self, berth_flags flags);
void free_gradient(const gradient *self);

/* These wait for the runtime's work. */
uint64_t uploaded_bytes(const rig *on);
uint64_t moved_bytes(const rig *on); /* in any direction */

/* The shares add up to 1, and just the contexts that take part have one. */
void check_shares(uint64_t contexts, double cpu_share, const double *context_shares);
/* The work that last wrote `result` had a share on every context. Gives the CPU's. */
double check_every_context_worked(const rig *on, berth_matrix *result);

/* The machines that folds are tested on: 2 to 4 contexts that hold X between them, that have to
 * stream some of it, or that leave some to the CPU. Only simulated GPUs are joined by the CPU,
 * since a real one's first uses would decide that. */
typedef struct spread {
    rig on;
    double x_bytes; /* what X should take */
    bool has_cpu;
    berth_flags flags;
} spread;

enum { SPREAD_COUNT = 5 };
int spread_count(void); /* on this back end */
spread open_spread(int index, const char *settings);
/* Leaves X in bands on the contexts. Free work would not pay to move it for a single call. */
void deal_out(const spread *self, berth_matrix *x);
/* The work that last wrote `result` used every context, and the CPU if it was meant to. */
void check_spread(const spread *self, berth_matrix *result);
/* Also checks that nothing had to be run again. */
void close_spread(const spread *self);

#endif
