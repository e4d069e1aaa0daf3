/* Writes indented JSON to a stream. */
#include "cli/json.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The length of the UTF-8 sequence of two or more bytes at `text`, or 0 if it is not valid. */
static int sequence_length(const unsigned char *text) {
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0xC0 || text[0] >= 0xF8) return 0;
    int length = text[0] >= 0xF0 ? 4 : text[0] >= 0xE0 ? 3 : 2;
    uint32_t code = text[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least_code[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}

/* Writes the character at `text` and returns how many bytes it took. */
static int write_character(FILE *stream, const unsigned char *text) {
    int length = *text < 0x80 ? 1 : sequence_length(text);
    if (length == 0) {
        fputs("\\ufffd", stream);
        return 1;
    }
    if (*text < ' ') {
        fprintf(stream, "\\u%04x", *text);
        return 1;
    }
    if (*text == '"' || *text == '\\') fputc('\\', stream);
    fwrite(text, 1, (size_t)length, stream);
    return length;
}

static void write_quoted(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text) text += write_character(stream, (const unsigned char *)text);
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
