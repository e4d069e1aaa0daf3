/* A source as a stream of characters and of cells. Whatever the file has, the stream has no
 * byte-order mark, no UTF-16 and '\n' for every line end. Lines may be of any length. */
#pragma once

#include <iconv.h>

#include "io/source.h"

enum {
    TEXT_END = -1,
    TEXT_NUL = '\x1a',           /* stands for a NUL in the file, so that C strings stay whole */
    TEXT_WINDOW_BYTES = 1 << 16, /* the size of a pipe's buffer */
    TEXT_LOOKAHEAD_BYTES = 64,
    CELL_MAX_BYTES = 4096 /* a double written out in full takes 1077 */
};

typedef struct text {
    source *file;
    iconv_t decoder; /* NULL unless the file is UTF-16 */
    char partial[4]; /* the start of a character that the last read ended in */
    size_t partial_bytes;
    bool after_return; /* the last character was '\r' */
    bool drained;
    int64_t line; /* of the next character, from 1 */
    char *next;   /* into `window`, which ends with a NUL */
    char *end;
    char window[TEXT_WINDOW_BYTES];
} text;

typedef struct cell {
    char text[CELL_MAX_BYTES + 1]; /* without its quotes and outer spaces */
    size_t length;
    int64_t line;
    int64_t column; /* from 1; the caller sets it to 0 before a line's first cell */
    bool quoted;
    bool goes_past_quote; /* more text follows its closing quote */
    bool ends_line;
} cell;

/* Afterwards `next` is the start of the file, as much as the window holds, to tell formats by. */
bool text_open(text *in, source *file);
void text_close(text *in);

/* The characters ahead as a string: at least TEXT_LOOKAHEAD_BYTES, or all that are left. */
const char *text_ahead(text *in);

/* Moves past the end of the line. */
void text_skip_line(text *in);

/* Reads the line's next cell. The separator ' ' stands for any run of spaces and tabs. */
bool text_read_cell(text *in, char separator, cell *out);
