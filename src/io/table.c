/* Reads CSV, TSV and space-separated text into a row-major matrix.
 *
 * A table is any number of titles, at most one header, and rows. The header is the last line of
 * words before the first row. From the first row on, every line that is not blank or a comment
 * must be a full row, with a number in each chosen column.
 *
 * Text in a column that is left out does not make a line a header, but only the header tells which
 * columns those are. So each line is read with the choice that the lines above it give. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* Adds the request's advice to a complaint about `column`, if the program can do without it. */
static bool advise(const record_reader *reader, const io_matrix *table, int64_t column) {
    const io_request *request = reader->request;
    int64_t response = -1;
    if (request->response) {
        column_find(table, table->cols, request->response, &response, &(io_error){0});
    }
    if (!request->advice || table->cols < 2 || column > table->cols || column == response + 1) {
        return false;
    }
    io_error *error = reader->in->file->error;
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "; %s", request->advice);
    return false;
}

static bool fail_flaw(const source *file, const record *row, const char *remedy) {
    const sighting *flaw = &row->flaw;
    if (!row->objection) {
        return fail_at(file->error, file->name, flaw->line, flaw->column, "the cell is empty%s",
                       remedy);
    }
    return fail_at(file->error, file->name, flaw->line, flaw->column, "'%s' %s%s", flaw->shown.text,
                   row->objection, remedy);
}

static bool check_length(const source *file, const record *row, const record *model) {
    bool is_short = row->cells < model->width;
    /* Skipped cells at the end may be empty in the model and filled here. Any other surplus is a
     * separator inside a cell, which has moved the values out of their columns. */
    bool is_long = row->width > model->width &&
                   (row->last_filled > model->width || row->cells != model->cells);
    if (!is_short && !is_long) return true;
    int64_t end = is_short ? row->cells : row->width;
    return fail_at(file->error, file->name, row->line, (is_short ? end : model->width) + 1,
                   "the row is too %s: it ends at column %" PRId64 ", and %s (line %" PRId64
                   ") at column %" PRId64,
                   is_short ? "short" : "long", end,
                   model->first_word ? "the header" : "the first row", model->line, model->width);
}

/* Checks the row that was just read, and adds it to the table. */
static bool accept_row(record_reader *reader, record *row, const record *model, io_matrix *out) {
    const source *file = reader->in->file;
    if (!row->flaw.line && row->first_empty && row->first_empty <= model->width) {
        row->flaw = (sighting){.line = row->line, .column = row->first_empty};
    }
    if (row->flaw.line) return fail_flaw(file, row, "") || advise(reader, out, row->flaw.column);
    if (!check_length(file, row, model)) return false;
    reader->values.used_bytes = (size_t)(++out->rows * out->cols) * sizeof(double);
    return true;
}

/* Whether there is a header of several names with nothing but comments between it and here. */
static bool is_under_header(const preamble *above) {
    return above->header.width > 1 && !above->blank_after_header;
}

static bool is_row(const preamble *above, const record *line) {
    if (!line->last_filled && line->skipped_word) {
        return is_under_header(above) && line->cells >= above->header.width;
    }
    if (!line->first_word) return true;
    return line->first_number == 1 || (line->first_number && line->width == above->header.width);
}

/* Chooses the columns as if `header` were the table's. Its width may be unknown, so any number is
 * allowed; a list that makes no sense yet skips nothing, and is reported at the first row. */
static void guess_choice(record_reader *reader, const record *header, const buffer *names) {
    if (!reader->request->list) return;
    io_matrix table = {.cols = header->width};
    if (header->line) table.names = names_create(names->data, names->used_bytes, table.cols);
    columns_choose(&reader->choice, reader->request, &table, INT64_MAX, &(io_error){0});
    io_matrix_free(&table);
}

/* A line that has the names in the list is the header, even if its other names are numbers. */
static bool has_listed_names(record_reader *reader, const record *line) {
    if (!line->first_word || reader->choice.count > 0) return false;
    guess_choice(reader, line, &reader->names);
    return reader->choice.count > 0;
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
    guess_choice(reader, &above->header, &above->names);
}

/* Reads up to the first row and through it. Leaves `first_row` alone if there is none. */
static bool read_preamble(record_reader *reader, preamble *above, record *first_row) {
    guess_choice(reader, &above->header, &above->names);
    while (record_is_next(reader, above->header.width > 1)) {
        record line;
        if (!record_read(reader, &line)) return false;
        if (has_listed_names(reader, &line)) line.first_number = 0;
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

static bool check_preamble(const record_reader *reader, const preamble *above,
                           const record *first_row) {
    const source *file = reader->in->file;
    const record *header = &above->header;
    const record *stray = &above->stray;
    if (stray->line) {
        return fail_flaw(file, stray,
                         "; if the line is a header, no name may be a number, and if it is a "
                         "title, start it with #") ||
               advise(reader, &(io_matrix){.cols = stray->width}, stray->flaw.column);
    }
    if (!first_row->line) return fail_input(file->error, file->name, "it has no rows of numbers");
    if (above->rival_line) {
        return fail_at(file->error, file->name, header->line, header->first_word,
                       "the line has no numbers, but line %" PRId64
                       " looks like the header; if one of them is a note, start it with #",
                       above->rival_line);
    }
    if (header->first_empty && !header->last_filled && !above->blank_after_header) {
        return fail_at(file->error, file->name, header->line, header->first_empty,
                       "the cell is empty; if the line is a title, start it with #");
    }
    return true;
}

/* Names the columns, and makes the final choice among them. */
static bool set_columns(record_reader *reader, record *model, const buffer *names, io_matrix *out) {
    const source *file = reader->in->file;
    *out = (io_matrix){BERTH_F64, BERTH_ROW_MAJOR, .cols = model->width};
    if (names) {
        out->names = names_create(names->data, names->used_bytes, model->cells);
        if (!out->names) return fail_errno(file->error, file->name, "hold the column names");
    }
    column_choice *choice = &reader->choice;
    if (!columns_choose(choice, reader->request, out, model->cells, file->error)) return false;
    /* An empty cell at the end of the model is a column after all if the request speaks of it. */
    int64_t highest = choice->count ? choice->sorted[choice->count - 1] : -1;
    if (choice->count && choice->response > highest) highest = choice->response;
    if (highest >= model->width) out->cols = model->width = highest + 1;
    return true;
}

static bool check_names(const record_reader *reader, const record *header, const io_matrix *table) {
    const source *file = reader->in->file;
    for (int64_t col = 0; !reader->choice.keeps_listed && col < table->cols; col++) {
        if (*table->names[col] || columns_skip(&reader->choice, col)) continue;
        return fail_at(
                   file->error, file->name, header->line, col + 1,
                   "the column has no name; if it holds row labels, save the table without it") ||
               advise(reader, table, col + 1);
    }
    return true;
}

/* Reads from `row`, the first, to the end. */
static bool read_rows(record_reader *reader, record row, const record *model, io_matrix *out) {
    const source *file = reader->in->file;
    if (!accept_row(reader, &row, model, out)) return false;
    int64_t earlier_totals = 0;
    while (record_is_next(reader, true)) {
        record next;
        if (!record_read(reader, &next)) return false;
        if (next.width == 0) continue;
        earlier_totals += row.skipped_total > 0;
        row = next;
        if (!accept_row(reader, &row, model, out)) return false;
    }
    /* A label that other rows have too is a category, as in male, female, total. */
    if (row.skipped_total && earlier_totals == 0 && out->rows > 1) {
        return fail_at(file->error, file->name, row.line, row.skipped_total,
                       "the last row is labelled as a total; start the line with # and a space, "
                       "or if it is data, change the label");
    }
    return record_check_decimal_marks(reader);
}

static bool read_table(record_reader *reader, preamble *above, io_matrix *out) {
    record first_row = {0};
    if (!read_preamble(reader, above, &first_row)) return false;
    if (!check_preamble(reader, above, &first_row)) return false;

    bool has_header = above->header.line && !header_is_only_a_title(above, &first_row);
    record model = has_header ? above->header : first_row;
    return set_columns(reader, &model, has_header ? &above->names : NULL, out) &&
           (!has_header || check_names(reader, &model, out)) &&
           read_rows(reader, first_row, &model, out);
}

bool table_read(text *in, const io_request *request, io_matrix *out) {
    record_reader reader = {.in = in,
                            .request = request,
                            .separator = dialect_separator(in->next),
                            .wants_names = true};
    preamble above = {0};
    bool parsed = read_table(&reader, &above, out);

    void *fitted = parsed ? realloc(reader.values.data, reader.values.used_bytes) : NULL;
    out->data = fitted ? fitted : reader.values.data;
    parsed = parsed && columns_take(&reader.choice, out, in->file->error);
    columns_free(&reader.choice);
    free(reader.names.data);
    free(above.names.data);
    return parsed;
}
