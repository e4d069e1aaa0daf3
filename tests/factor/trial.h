/* A trial is one call of a routine on a specimen. It is posed, run and judged. Whatever is wrong is
 * printed and counted as a miss, and the test goes on, so that one run shows every failure. */
#ifndef BERTH_TESTS_FACTOR_TRIAL_H
#define BERTH_TESTS_FACTOR_TRIAL_H

#include "factor/housing.h"
#include "factor/specimen.h"

enum { MAX_OPERANDS = 4 };

typedef struct trial trial;

/* Operands come in the order of the call's arguments, so outputs are first. */
typedef struct routine {
    const char *name;
    int output_count, operand_count;
    int pivots;        /* which operand has them; 0 if none */
    int variant_count; /* choices of enums and of NULL outputs; variant 0 has every output */
    bool needs_square, needs_regular;
    bool may_break_down; /* if the matrix is singular to working precision */
    void (*pose)(trial *t);
    berth_status (*call)(trial *t, berth_matrix *const *m, berth_flags flags);
    void (*judge)(trial *t);
} routine;

/* Where an output lies: apart, or in the top left corner of an input or of its transpose. */
typedef enum overlap { APART, OVER_INPUT, OVER_TRANSPOSED_INPUT } overlap;

struct trial {
    const routine *routine;
    specimen specimen;
    int variant;
    int64_t sides;    /* the columns of B */
    unsigned layouts; /* bit i: operand i is row-major */
    form form;
    overlap overlap;
    int overlapping_output, overlapped_input;
    unsigned marks; /* bit i: operand i has a failure mark before the call */

    /* Set by posing. An operand with no data is passed as NULL. Running replaces the outputs. */
    precise values[MAX_OPERANDS];
    double rcond;

    /* Set by running. */
    const place *where;
    berth_solve_report report;
    berth_status status;
    char message[512];
    int misses;
};

/* Plain and column-major, with variant 0. */
trial plain_trial(const routine *of, specimen s);

/* With any layouts, form and number of right-hand sides. */
trial random_trial(const routine *of, specimen s, generator *random);

bool suits(const routine *of, specimen s);
berth_dtype operand_dtype(const trial *t, int operand);

void pose(trial *t);

/* Checks that the outputs fare alike, and that nothing else is written. */
void run(trial *t, const place *where);

/* The run succeeded, with right results. */
void judge(trial *t);

/* Frees the temporaries, and gives the misses. */
int conclude(const trial *t);

/* All four steps. */
int misses_of(trial t, const place *where);

/* The same with a mark on one input, which every output must get. */
int misses_of_marked_input(trial t, const place *where, int input);

/* Keeps the status of a call, and its message. */
void note_status(trial *t, berth_status status);

__attribute__((format(printf, 3, 4))) void expect(trial *t, bool holds, const char *complaint, ...);
void expect_ratio(trial *t, const char *what, long double ratio);
void expect_failure(trial *t, berth_status status, const char *text);

#endif
