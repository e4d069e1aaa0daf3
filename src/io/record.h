/* One line of a table at a time: its numbers are stored, and the rest is described. */
#pragma once

#include "io/columns.h"
#include "io/error.h"
#include "io/memory.h"
#include "io/text.h"

/* A cell to point at in a message. `line` is 0 if there is none. */
typedef struct sighting {
    int64_t line;
    int64_t column;
    excerpt shown;
} sighting;

/* The first number of each spelling. 1.234 and 1,234 mean different things in different countries,
 * so the whole table has to agree. */
typedef struct decimal_marks {
    sighting point;
    sighting comma;
    bool settled; /* the separator or some number shows that the mark is not for thousands */
} decimal_marks;

/* Cells that the choice of columns skips count in `cells`, `width` and `skipped_*` only. */
typedef struct record {
    int64_t line;
    int64_t cells;
    int64_t width;        /* cells, less the empty ones at the end; 0 for a blank line */
    int64_t last_filled;  /* the column of the last cell that is not empty, or 0 */
    int64_t first_number; /* the column of the first cell of each kind, or 0 */
    int64_t first_word;
    int64_t first_empty;
    sighting flaw; /* the first cell up to `last_filled` that is no value */
    const char *objection;
    bool skipped_word;
    int64_t skipped_total; /* the column of a label such as "Total", or 0 */
} record;

typedef struct record_reader {
    text *in;
    const io_request *request;
    column_choice choice;
    char separator;
    bool wants_names;
    buffer values; /* doubles, of all records so far; 0 for a skipped cell */
    buffer names;  /* the last record's cells, end to end, if wanted and it may be the header */
    decimal_marks marks;
    cell current;
} record_reader;

/* Skips comments, and says whether a line is left. `among_rows` says that a row could stand here.
 */
bool record_is_next(record_reader *reader, bool among_rows);

bool record_read(record_reader *reader, record *out);

/* Fails if the numbers so far could be read in two ways. */
bool record_check_decimal_marks(const record_reader *reader);
