/* Which of a file's columns a program wants. Columns count from 0 here, and from 1 in a list. */
#pragma once

#include "io/io.h"

/* The columns that a request lists. Zeroed, it lists none and so leaves none out. */
typedef struct column_choice {
    bool keeps_listed; /* and leaves out the rest, rather than the other way round */
    size_t count;
    int64_t *listed; /* as they were given */
    int64_t *sorted;
    int64_t response; /* never left out; -1 if there is none */
} column_choice;

/* Finds the column that `label` stands for: a name of `header`, or a number up to `highest`. */
bool column_find(const io_matrix *header, int64_t highest, const char *label, int64_t *column,
                 io_error *error);

/* Replaces `choice` by what `request` means under `header`. A failure leaves it zeroed. */
bool columns_choose(column_choice *choice, const io_request *request, const io_matrix *header,
                    int64_t highest, io_error *error);

bool columns_skip(const column_choice *choice, int64_t column);

/* Cuts `matrix` down to the chosen columns, in the order that io_read_as promises. */
bool columns_take(const column_choice *choice, io_matrix *matrix, io_error *error);

void columns_free(column_choice *choice);
