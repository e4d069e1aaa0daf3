/* Reads CSV, TSV and space-separated text into a row-major matrix.
 *
 * A table is any number of titles, at most one header, and rows. The header is the last line of
 * words before the first row. From the first row on, every line that is not blank or a comment
 * must be a full row of numbers. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/dialect.h"
#include "io/formats.h"
#include "io/record.h"

/* What stands above the first row. A record's `line` is 0 if there is none. */
typedef struct preamble {
    record header;
    buffer names;
    bool blank_after_header;
    int64_t rival_line; /* a line just above the header that would do as well */
    record stray;       /* words mixed with numbers, and no header since */
} preamble;

static bool fail_flaw(const source *file, const record *row, const char *advice) {
    const sighting *flaw = &row->flaw;
    if (!row->objection) {
        return fail_at(file->error, file->name, flaw->line, flaw->column, "the cell is empty%s",
                       advice);
    }
    return fail_at(file->error, file->name, flaw->line, flaw->column, "'%s' %s%s", flaw->shown.text,
                   row->objection, advice);
}

/* Checks a row against `model`, the header or the first row. */
static bool check_row(const source *file, const record *row, const record *model) {
    if (row->flaw.line) return fail_flaw(file, row, "");
    if (row->width == model->width) return true;
    if (row->width < model->width && row->cells > row->width) {
        return fail_at(file->error, file->name, row->line, row->width + 1, "the cell is empty");
    }
    bool is_short = row->width < model->width;
    return fail_at(file->error, file->name, row->line, (is_short ? row : model)->width + 1,
                   "the row is too %s: it ends at column %" PRId64 ", and %s (line %" PRId64
                   ") at column %" PRId64,
                   is_short ? "short" : "long", row->width,
                   model->first_word ? "the header" : "the first row", model->line, model->width);
}

static bool is_row(const preamble *above, const record *line) {
    if (!line->first_word) return true;
    return line->first_number == 1 || (line->first_number && line->width == above->header.width);
}

static void note_words(preamble *above, record_reader *reader, const record *line) {
    if (line->first_number) {
        if (!above->stray.line) above->stray = *line;
        return;
    }
    bool has_rival = line->width == above->header.width && !above->blank_after_header;
    buffer spare = above->names;
    *above = (preamble){
        .header = *line, .names = reader->names, .rival_line = has_rival ? above->header.line : 0};
    reader->names = spare;
}

/* Reads up to the first row and through it. Leaves `first_row` alone if there is none. */
static bool read_preamble(record_reader *reader, preamble *above, record *first_row) {
    while (record_is_next(reader)) {
        record line;
        if (!record_read(reader, &line)) return false;
        if (line.width == 0) {
            above->blank_after_header = true;
        } else if (is_row(above, &line)) {
            *first_row = line;
            break;
        } else {
            note_words(above, reader, &line);
            reader->values.used_bytes = 0;
            reader->marks = (decimal_marks){0};
        }
    }
    reader->wants_names = false;
    return true;
}

/* One cell above wider rows must be set off to count as a title. Otherwise it may well name a
 * single column whose decimal commas look like separators. */
static bool header_is_only_a_title(const preamble *above, const record *first_row) {
    return above->header.width == 1 && first_row->width > 1 &&
           (above->blank_after_header || above->header.cells >= first_row->width);
}

static bool check_preamble(const source *file, const preamble *above, const record *first_row) {
    const record *header = &above->header;
    if (above->stray.line) {
        return fail_flaw(file, &above->stray,
                         "; if the line is a header, no name may be a number, and if it is a "
                         "title, start it with #");
    }
    if (!first_row->line) return fail_input(file->error, file->name, "it has no rows of numbers");
    if (above->rival_line) {
        return fail_at(file->error, file->name, header->line, header->first_word,
                       "the line has no numbers, but line %" PRId64
                       " looks like the header; if one of them is a note, start it with #",
                       above->rival_line);
    }
    if (header->first_empty && header->first_empty < header->width) {
        return fail_at(file->error, file->name, header->line, header->first_empty,
                       "the column has no name; if it holds row labels, save the table without it");
    }
    return true;
}

static bool read_rows(record_reader *reader, const record *model, int64_t *rows) {
    while (record_is_next(reader)) {
        record row;
        if (!record_read(reader, &row)) return false;
        if (row.width == 0) continue;
        if (!check_row(reader->in->file, &row, model)) return false;
        ++*rows;
    }
    return record_check_decimal_marks(reader);
}

static bool read_table(record_reader *reader, preamble *above, io_matrix *out) {
    const source *file = reader->in->file;
    record first_row = {0};
    if (!read_preamble(reader, above, &first_row)) return false;
    if (!check_preamble(file, above, &first_row)) return false;

    bool has_header = above->header.line && !header_is_only_a_title(above, &first_row);
    const record *model = has_header ? &above->header : &first_row;
    *out = (io_matrix){BERTH_F64, BERTH_ROW_MAJOR, .rows = 1, .cols = model->width};
    if (!check_row(file, &first_row, model) || !read_rows(reader, model, &out->rows)) return false;
    if (!has_header) return true;
    out->names = names_create(above->names.data, above->names.used_bytes, out->cols);
    return out->names || fail_errno(file->error, file->name, "hold the column names");
}

bool table_read(text *in, io_matrix *out) {
    record_reader reader = {
        .in = in, .separator = dialect_separator(in->next), .wants_names = true};
    preamble above = {0};
    bool parsed = read_table(&reader, &above, out);

    void *fitted = parsed ? realloc(reader.values.data, reader.values.used_bytes) : NULL;
    out->data = fitted ? fitted : reader.values.data;
    free(reader.names.data);
    free(above.names.data);
    return parsed;
}
