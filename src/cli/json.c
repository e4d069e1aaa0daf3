/* Writes indented JSON to a stream. */
#include "cli/json.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/utf8.h"

/* Writes the character at `text` and returns how many bytes it took. */
static int write_character(FILE *stream, const char *text) {
    int length = utf8_length(text);
    if (length == 0) {
        fputs("\\ufffd", stream);
        return 1;
    }
    if ((unsigned char)*text < ' ') {
        fprintf(stream, "\\u%04x", *text);
        return 1;
    }
    if (*text == '"' || *text == '\\') fputc('\\', stream);
    fwrite(text, 1, (size_t)length, stream);
    return length;
}

static void write_quoted(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text) text += write_character(stream, text);
    fputc('"', stream);
}

static void new_line(const json_writer *json) {
    fprintf(json->stream, "\n%*s", 2 * json->depth, "");
}

static void begin_item(json_writer *json, const char *key) {
    if (json->depth > 0) {
        if (json->has_items) fputc(',', json->stream);
        new_line(json);
    }
    json->has_items = true;
    if (key) {
        write_quoted(json->stream, key);
        fputs(": ", json->stream);
    }
}

static void write_literal(json_writer *json, const char *key, const char *literal) {
    begin_item(json, key);
    fputs(literal, json->stream);
}

static void begin_container(json_writer *json, const char *key, const char *bracket) {
    write_literal(json, key, bracket);
    json->depth++;
    json->has_items = false;
}

static void end_container(json_writer *json, char bracket) {
    json->depth--;
    if (json->has_items) new_line(json);
    json->has_items = true;
    fputc(bracket, json->stream);
    if (json->depth == 0) fputc('\n', json->stream);
}

json_writer json_start(FILE *stream) { return (json_writer){.stream = stream}; }

void json_begin_object(json_writer *json, const char *key) { begin_container(json, key, "{"); }
void json_end_object(json_writer *json) { end_container(json, '}'); }
void json_begin_array(json_writer *json, const char *key) { begin_container(json, key, "["); }
void json_end_array(json_writer *json) { end_container(json, ']'); }

void json_string(json_writer *json, const char *key, const char *text) {
    write_literal(json, key, text ? "" : "null");
    if (text) write_quoted(json->stream, text);
}

void json_double(json_writer *json, const char *key, double value) {
    if (!isfinite(value)) {
        write_literal(json, key, "null");
        return;
    }
    char text[48];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value) break;
    }
    /* The locale's decimal point, which may be several bytes long, becomes a full stop. */
    char *point = text + strspn(text, "-0123456789");
    if (*point && *point != 'e') {
        const char *fraction = point + strcspn(point, "0123456789");
        *point = '.';
        memmove(point + 1, fraction, strlen(fraction) + 1);
    }
    write_literal(json, key, text);
}

void json_int(json_writer *json, const char *key, int64_t value) {
    begin_item(json, key);
    fprintf(json->stream, "%" PRId64, value);
}

void json_uint(json_writer *json, const char *key, uint64_t value) {
    begin_item(json, key);
    fprintf(json->stream, "%" PRIu64, value);
}

void json_bool(json_writer *json, const char *key, bool value) {
    write_literal(json, key, value ? "true" : "false");
}
