/* What the look of a table's text says: its separator, its comments, and which cells are names. */
#pragma once

#include <stdbool.h>

/* The separator of the table that starts with `sample`; ' ' for runs of spaces and tabs. */
char dialect_separator(const char *sample);

/* Whether the line that starts at `line` is there for people or other programs only. */
bool dialect_is_comment(const char *line);

/* Whether a comment would also do as a row whose first cell is a label, such as #1042. */
bool dialect_could_be_labelled_row(const char *comment, char separator);

/* Whether a cell that is no number reads as a name, rather than as a spoilt or missing value. */
bool dialect_is_word(const char *cell);

/* Whether a cell is what people write beside a row of sums. */
bool dialect_is_total(const char *cell);

/* Whether the mark in a number could separate thousands, as in 12,345 or 12.345. */
bool dialect_could_be_thousands(const char *number);
