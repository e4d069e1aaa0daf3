/* Sorts a line's cells into numbers, words and gaps, and keeps track of the decimal mark. */
#include "io/record.h"

#include <inttypes.h>
#include <string.h>

#include "io/dialect.h"
#include "io/number.h"
#include "io/unicode.h"
#include "io/values.h"

static void sight_once(sighting *first, const cell *seen) {
    if (!first->line) *first = (sighting){seen->line, seen->column, excerpt_of(seen->text)};
}

/* Where semicolons separate cells, the usual decimal mark is the comma; elsewhere, the point. */
static void note_mark(record_reader *reader, char mark) {
    decimal_marks *marks = &reader->marks;
    sight_once(mark == ',' ? &marks->comma : &marks->point, &reader->current);
    marks->settled = marks->settled || (mark == ',') == (reader->separator == ';') ||
                     !dialect_could_be_thousands(reader->current.text);
}

static number_kind parse_cell(record_reader *reader, double *value) {
    cell *current = &reader->current;
    number_kind kind = number_parse(current->text, value);
    if (kind != NUMBER_NONE) {
        if (strchr(current->text, '.')) note_mark(reader, '.');
        return kind;
    }
    /* Between spaces, a bare comma is more likely a separator that strayed in. */
    char *comma = strchr(current->text, ',');
    if (!comma || (reader->separator == ' ' && !current->quoted)) return NUMBER_NONE;
    *comma = '.';
    kind = number_parse(current->text, value);
    *comma = ',';
    if (kind != NUMBER_NONE) note_mark(reader, ',');
    return kind;
}

/* A cell such as "inf" or "1d6" is a value in a row and a name in a header. */
static bool is_surely_number(const char *spelling, number_kind kind) {
    if (kind == NUMBER_NONE || kind == NUMBER_NAMED) return false;
    return !strpbrk(spelling, "dD") || strpbrk(spelling, ".,+-");
}

static bool keep_name(record_reader *reader) {
    char name[2 * CELL_MAX_BYTES + 1];
    size_t length = utf8_or_latin1(reader->current.text, reader->current.length, name);
    name[length] = '\0';
    return buffer_append(&reader->names, name, length + 1, reader->in->file);
}

static bool skip_cell(record_reader *reader, record *line) {
    const cell *current = &reader->current;
    const source *file = reader->in->file;
    /* No number is asked of this cell, so nothing else would show the rows that it swallowed. */
    if (current->goes_past_quote && strchr(current->text, '\n')) {
        return fail_at(file->error, file->name, current->line, current->column,
                       "the cell runs over several lines; is its closing quote missing?");
    }
    if (current->length > 0) line->width = current->column;
    if (reader->wants_names && dialect_is_word(current->text)) line->skipped_word = true;
    if (dialect_is_total(current->text)) line->skipped_total = current->column;
    return buffer_append(&reader->values, &(double){0}, sizeof(double), file);
}

static bool take_cell(record_reader *reader, record *line) {
    const cell *current = &reader->current;
    if (columns_skip(&reader->choice, current->column - 1)) return skip_cell(reader, line);
    if (current->length == 0) {
        if (!line->first_empty) line->first_empty = current->column;
        return true;
    }
    line->width = line->last_filled = current->column;
    if (line->first_empty && !line->flaw.line) {
        line->flaw = (sighting){.line = current->line, .column = line->first_empty};
    }

    double value = 0;
    number_kind kind = parse_cell(reader, &value);
    const char *objection = number_objection(kind);
    if (!objection) objection = value_objection(reader->request, value);
    if (objection && !line->flaw.line) {
        sight_once(&line->flaw, current);
        line->objection = objection;
    }
    if (!line->first_number && is_surely_number(current->text, kind)) {
        line->first_number = current->column;
    }
    if (kind == NUMBER_NONE && !line->first_word && dialect_is_word(current->text)) {
        line->first_word = current->column;
    }
    return objection || buffer_append(&reader->values, &value, sizeof value, reader->in->file);
}

bool record_is_next(record_reader *reader, bool among_rows) {
    bool labelled = among_rows && columns_skip(&reader->choice, 0);
    for (const char *line; dialect_is_comment(line = text_ahead(reader->in));) {
        if (labelled && dialect_could_be_labelled_row(line, reader->separator)) break;
        text_skip_line(reader->in);
    }
    return *text_ahead(reader->in) != '\0';
}

bool record_read(record_reader *reader, record *out) {
    cell *current = &reader->current;
    *out = (record){.line = reader->in->line};
    if (dialect_is_comment(text_ahead(reader->in))) {
        return fail_at(reader->in->file->error, reader->in->file->name, out->line, 1,
                       "the line could be a comment or a row; if it is a row, quote its first "
                       "cell, and if not, start it with # and a space");
    }
    size_t values_bytes = reader->values.used_bytes;
    reader->names.used_bytes = 0;
    current->column = 0;
    do {
        if (!text_read_cell(reader->in, reader->separator, current)) return false;
        if (!take_cell(reader, out)) return false;
        bool may_be_header = reader->wants_names && (!out->first_number || reader->request->list);
        if (may_be_header && !keep_name(reader)) return false;
    } while (!current->ends_line);
    out->cells = current->column;

    /* A lone "" is how a table of one column spells a missing value. */
    if (out->width == 0 && out->cells == 1 && current->quoted) {
        out->width = out->last_filled = 1;
        out->flaw = (sighting){.line = out->line, .column = 1};
    }
    if (out->width == 0) reader->values.used_bytes = values_bytes;
    return true;
}

bool record_check_decimal_marks(const record_reader *reader) {
    const source *file = reader->in->file;
    const sighting *comma = &reader->marks.comma;
    const sighting *point = &reader->marks.point;
    if (comma->line && point->line) {
        return fail_at(file->error, file->name, comma->line, comma->column,
                       "'%s' has a comma, but '%s' (line %" PRId64 ", column %" PRId64
                       ") has a point; use one decimal mark and no thousands separators",
                       comma->shown.text, point->shown.text, point->line, point->column);
    }
    const sighting *only = comma->line ? comma : point;
    if (!only->line || reader->marks.settled) return true;
    return fail_at(file->error, file->name, only->line, only->column,
                   "the mark in '%s' could be for decimals or for thousands; save the table with "
                   "commas between cells, decimal points and no thousands separators",
                   only->shown.text);
}
